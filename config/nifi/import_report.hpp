#pragma once

// Collects the errors and warnings of an import, and the components that NiFi would call invalid.

#include <map>
#include <set>
#include <string>
#include <utility>

#include <sluice/config/json/location.hpp>
#include <sluice/config/json/problems.hpp>

namespace sluice::nifi {

/// Why each processor or service is one that NiFi would not run, by its title, such as `processor "name"`.
using InvalidComponents = std::map<std::string, std::string>;

/// Locations are in the NiFi file.
class ImportReport {
 public:
  explicit ImportReport(std::string file) : file_(std::move(file)) {}

  void error(Location location, std::string message) { report(true, location, std::move(message)); }
  void warn(Location location, std::string message) { report(false, location, std::move(message)); }
  void report(bool is_error, Location location, std::string message) {
    problems.push_back({is_error, file_, location.line, std::move(message), location.column});
  }

  Problems problems;
  /// The check of the imported flow would repeat some of `problems`. Its messages with these prefixes are dropped.
  std::set<std::string> explained;
  InvalidComponents invalid;
  /// The titles of the processors and services that use a service, by its title.
  std::multimap<std::string, std::string> users;

 private:
  std::string file_;
};

}  // namespace sluice::nifi
