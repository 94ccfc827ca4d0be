#include <filesystem>
#include <system_error>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/sdk/plugin.hpp>
#include <sluice/flows/sdk/worker_settings.hpp>
#include <sluice/tools/command/catalog.hpp>

namespace sluice::command {
namespace {

Catalog& the_catalog() {
  static Catalog catalog = Catalog::built_in();
  return catalog;
}

std::string existing_path(const std::string& path) {
  std::error_code error;
  static_cast<void>(std::filesystem::status(path, error));
  if (error) throw Error("cannot load types from {}: {}", quote(path), error.message());
  return std::filesystem::absolute(path);
}

}  // namespace

const Catalog& command_catalog() { return the_catalog(); }

void add_plugin(const std::string& path) { load_plugin(path, the_catalog()); }

void add_nar(const std::string& path) { the_catalog().add_worker_types({.nars = {existing_path(path)}}); }

void add_python_processors(const std::string& path) {
  the_catalog().add_worker_types({.python_processors = {existing_path(path)}});
}

}  // namespace sluice::command
