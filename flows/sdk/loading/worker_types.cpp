#include <filesystem>

#include <dlfcn.h>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/sdk/loading/manifest.hpp>
#include <sluice/flows/sdk/loading/worker_types.hpp>
#include <sluice/flows/sdk/plugin.hpp>

namespace sluice {
namespace {

constexpr std::string_view module_name = "script";

std::string module_path(const std::vector<std::string>& directories) {
  for (const std::string& directory : directories) {
    const std::string stem = std::filesystem::absolute(directory) / module_name;
    std::error_code unreadable;
    if (std::filesystem::exists(stem + std::string(manifest_suffix), unreadable)) return stem + ".so";
  }
  throw Error("NARs and Python processors need Sluice's module {}, which is not installed", module_name);
}

}  // namespace

WorkerTypes describe_worker_types(const std::vector<std::string>& module_directories, const WorkerSettings& settings) {
  WorkerTypes found;
  try {
    const std::string path = module_path(module_directories);
    Catalog unused;
    load_plugin(path, unused);  // checks the version, and keeps the library loaded
    void* const library = dlopen(path.c_str(), RTLD_NOW | RTLD_NOLOAD);
    void* const entry = library != nullptr ? dlsym(library, "sluice_worker_types") : nullptr;
    if (entry == nullptr) throw Error("{} cannot describe types: build it again", quote(path));
    reinterpret_cast<decltype(&sluice_worker_types)>(entry)(settings, found);
  } catch (const std::exception& error) {
    found.problems.emplace_back(error.what());
  }
  return found;
}

}  // namespace sluice
