#pragma once

// A flow file, or one of NiFi's, to a checked Flow. Nothing here touches a directory or a network that the flow names.

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/config/json/problems.hpp>
#include <sluice/flows/sdk/catalog.hpp>
#include <sluice/flows/session/flow.hpp>

namespace sluice {

struct Json;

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
  /// For a flow from a stranger: refuses group files, and parameters from files or the environment.
  bool self_contained = false;
  /// A flow that this one is to replace. Services that have not changed are then the same objects in both.
  const Flow* running = nullptr;
  /// Gives the bytes of the flow file and of group files, or throws JsonError. Null reads them from the disk.
  std::function<std::string(const std::string& path)> read_file;
  /// Whether `read_file` has a group file that the disk lacks. Null is never.
  std::function<bool(const std::string& path)> has_file;
  /// Whether to fill in CheckedFlow::document.
  bool keeps_document = false;
  /// Lets the caller follow the parameters that come from files. It returns what `read` does. Null only reads.
  std::function<std::string(const std::string& name, const std::string& path, bool is_secret,
                            const std::function<std::string()>& read)>
      read_parameter_file;
};

/// These throw an Error that lists all problems, if any is an error.
Flow load_flow(const std::string& path, const LoadOptions& options = {});
Flow parse_flow(std::string_view text, const LoadOptions& options = {});

using RelationshipsByName = std::map<std::string, std::set<std::string>>;

struct CheckedFlow {
  std::optional<Flow> flow;  ///< unless there is an error
  Problems problems;         ///< errors and warnings
  /// Each `processor.relationship` that the file neither connects nor terminates.
  std::vector<std::string> loose_ends;
  /// By processor, where no error hides them.
  RelationshipsByName relationships;
  /// The flow as it was read or imported, with its secrets. A group from a file has that file's document as `body`.
  std::shared_ptr<const Json> document;
  bool is_imported = false;  ///< the file is NiFi's
};

/// These return the problems instead. `file` is for the messages.
CheckedFlow check_flow_file(const std::string& path, const LoadOptions& options = {});
CheckedFlow check_flow(const Json& document, const std::string& file, const LoadOptions& options = {});

/// Reads a JSON object of names and values. Throws Error.
Parameters load_parameters(const std::string& path);

}  // namespace sluice
