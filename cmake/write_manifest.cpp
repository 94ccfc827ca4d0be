// The program that sluice_add_module() runs after it has linked a module. It loads the module, and writes the specs of
// its types to the manifest.
//
//   sluice-write-manifest LIBRARY MANIFEST summary=TEXT needs=TEXT [TYPE...]

#include <exception>
#include <fstream>
#include <iostream>
#include <set>
#include <string>
#include <vector>

#include <fmt/ranges.h>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/sdk/loading/manifest.hpp>
#include <sluice/flows/sdk/plugin.hpp>

namespace {

std::string value_of(const std::string& argument) { return argument.substr(argument.find('=') + 1); }

void write_manifest(const std::vector<std::string>& arguments) {
  if (arguments.size() < 4) throw sluice::Error("give LIBRARY MANIFEST summary=TEXT needs=TEXT [TYPE...]");
  sluice::Catalog catalog;
  sluice::load_plugin(arguments[0], catalog);

  const sluice::Catalog built_in = sluice::Catalog::built_in();
  sluice::Manifest manifest{.info = {.summary = value_of(arguments[2])}, .needs = value_of(arguments[3])};
  for (const auto& [type, spec] : catalog.specs()) {
    if (built_in.was_added(type)) throw sluice::Error("there is already a type named {}: rename the module's", type);
    manifest.info.types.push_back(type);
    manifest.specs.push_back(*spec);
  }
  const std::set<std::string> declared(arguments.begin() + 4, arguments.end());
  if (!declared.empty() && declared != std::set(manifest.info.types.begin(), manifest.info.types.end())) {
    throw sluice::Error("the TYPES of {} in its CMakeLists.txt must be: {}", arguments[0],
                        fmt::join(manifest.info.types, " "));
  }

  std::ofstream file(arguments[1]);
  file << sluice::encode_manifest(manifest) << '\n';
  file.close();
  if (!file) throw sluice::Error("cannot write {}", arguments[1]);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    write_manifest({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::cerr << "sluice-write-manifest: " << error.what() << '\n';
    return 1;
  }
}
