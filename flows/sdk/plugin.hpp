#pragma once

// Processors and services from a shared object. Its source ends with
//
//     SLUICE_PLUGIN(catalog) { catalog.add(my_spec()); }
//
// and it is linked with Sluice::plugin, which leaves Sluice's own code to the program that loads it. If CMake's
// sluice_add_module() builds it, it is a loadable module, which the Catalog finds and loads when a flow needs it.
// load_plugin() loads any such file at once.

#include <string>

#include <sluice/flows/sdk/catalog.hpp>
#include <sluice/version.hpp>

namespace sluice {

/// Adds a plugin's types to the catalog, all or none. The plugin runs with all the rights of the process, and is never
/// unloaded. Throws Error if the file cannot be loaded, is no plugin, was built for another version of Sluice, or has a
/// type that is taken or not valid.
void load_plugin(const std::string& path, Catalog& catalog);

}  // namespace sluice

/// The version goes into a section of its own, so that it can be read before any of the plugin's code is run.
#define SLUICE_PLUGIN(name)                                                           \
  extern "C" __attribute__((visibility("default"), used, section(".sluice_version"))) \
  const char sluice_plugin_version[] = SLUICE_VERSION;                                \
  extern "C" __attribute__((visibility("default"))) void sluice_plugin(               \
      sluice::Catalog& name) /* NOLINT(bugprone-macro-parentheses) */
