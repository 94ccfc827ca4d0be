#pragma once

// Finds loadable modules on the disk, for the Catalog. Safe to call from any thread.

#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/sdk/loading/manifest.hpp>

namespace sluice {

/// Where this build installs the command and the libraries.
struct InstallLayout {
  std::string_view bin;           ///< such as `bin`
  std::string_view lib_from_bin;  ///< such as `../lib`
};

/// The directories in SLUICE_MODULE_PATH, and then `sluice-modules` beside this copy of Sluice. For a program in `bin`,
/// that is beside the installed libraries.
std::vector<std::string> default_module_directories(const InstallLayout& layout);

/// The modules in those directories, in order. Of two with one name, the second is ignored. With a type, it reads only
/// the manifests whose text mentions that name.
///
/// Each function in a spec loads the module when it is first called, and throws Error if that fails. A
/// manifest that is damaged comes with a ModuleInfo::problem, so that it harms only the flows that need it.
std::vector<Manifest> find_modules(const std::vector<std::string>& directories, std::string_view type = {});

}  // namespace sluice
