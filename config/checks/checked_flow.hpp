#pragma once

// The result of checking a flow file: the flow if it is valid, and all errors and warnings either way.

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <sluice/config/json/problems.hpp>
#include <sluice/flows/session/flow.hpp>

namespace sluice {

class Catalog;
struct Json;

using RelationshipsByName = std::map<std::string, std::set<std::string>>;

struct CheckedFlow {
  std::optional<Flow> flow;  ///< unless there is an error
  Problems problems;         ///< errors and warnings
  /// Each `processor.relationship` that the file neither connects nor terminates.
  std::vector<std::string> loose_ends;
  /// The files that its processors and services take their code from.
  std::set<std::string> used_files;
  /// The relationships of each processor, unless an error keeps them from being known.
  RelationshipsByName relationships;
  /// The flow as it was read or imported, with its secrets. A group from a file has that file's document as `body`.
  std::shared_ptr<const Json> document;
  bool is_imported = false;  ///< the file is NiFi's
  /// The types that it was checked with, if any are from NARs or Python files. Otherwise null.
  std::shared_ptr<const Catalog> catalog;
};

}  // namespace sluice
