// The program behind the target `docs`. It writes the reference pages of all modules into the directory that it is
// given.

#include <exception>
#include <filesystem>
#include <fstream>
#include <iostream>

#include <sluice/config/reference/reference.hpp>
#include <sluice/flows/base/error.hpp>

int main(int argc, char** argv) {
  try {
    if (argc != 2) throw sluice::Error("give the directory docs/reference");
    for (const auto& [name, text] : sluice::reference::reference_pages(sluice::Catalog::built_in())) {
      const std::filesystem::path path = std::filesystem::path(argv[1]) / name;
      std::filesystem::create_directories(path.parent_path());
      std::ofstream file(path);
      file << text;
      file.close();
      if (!file) throw sluice::Error("cannot write {}", path.string());
    }
  } catch (const std::exception& error) {
    std::cerr << "sluice-write-reference: " << error.what() << '\n';
    return 1;
  }
}
