#pragma once

// The options of load_flow() and the other functions that read a flow.

#include <functional>
#include <string>

#include <sluice/flows/sdk/catalog.hpp>
#include <sluice/flows/session/flow.hpp>

namespace sluice {

struct LoadOptions {
  /// Replace the defaults of parameters that the flow declares.
  Parameters parameters;
  /// Null is Catalog::built_in().
  const Catalog* catalog = nullptr;
  /// For tests: a relationship that is neither connected nor terminated counts as terminated, and a processor needs no
  /// input.
  bool allow_loose_ends = false;
  /// A JSON object of settings, which replace the flow's own. Empty is none.
  std::string settings_file;
  /// For an untrusted flow: refuses group files, and parameters from files or the environment.
  bool self_contained = false;
  /// A flow that this one is to replace. Services that have not changed are then the same objects in both.
  const Flow* running = nullptr;
  /// Gives the bytes of the flow file and of group files, or throws JsonError. Null reads them from the disk.
  std::function<std::string(const std::string& path)> read_file;
  /// Whether `read_file` has a group file that the disk lacks. May be null.
  std::function<bool(const std::string& path)> has_file;
  /// Whether to fill in CheckedFlow::document.
  bool keeps_document = false;
  /// Lets the caller watch the files that parameters come from. It must return the result of `read`. May be null.
  std::function<std::string(const std::string& name, const std::string& path, bool is_secret,
                            const std::function<std::string()>& read)>
      read_parameter_file;
  /// If false, the flow's scripts are compiled and none of their code is run. The flow itself must then not be run.
  bool runs_scripts = true;
};

}  // namespace sluice
