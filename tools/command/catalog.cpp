#include <sluice/flows/sdk/plugin.hpp>
#include <sluice/tools/command/catalog.hpp>

namespace sluice::command {
namespace {

Catalog& the_catalog() {
  static Catalog catalog = Catalog::built_in();
  return catalog;
}

}  // namespace

const Catalog& command_catalog() { return the_catalog(); }

void add_plugin(const std::string& path) { load_plugin(path, the_catalog()); }

}  // namespace sluice::command
