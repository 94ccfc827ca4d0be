#pragma once

// The history of the flow, kept in `control/` so that an earlier version can be restored.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <sluice/tools/operate/control_directory.hpp>

namespace sluice::operate {

/// The bytes of a flow file, under the empty name, and of its group files, by their paths from its directory.
using FlowTexts = std::map<std::string, std::string>;

/// A flow as it once ran.
struct Version {
  static Version decode(std::string_view bytes);
  std::string encode() const;

  TimePoint time;
  std::string user;
  std::string action;
  FlowTexts texts;
};

/// All versions so far, numbered from 1. Failures throw Error.
class Versions {
 public:
  /// A cluster numbers its versions itself, so they are stored apart, under the cluster's identity.
  explicit Versions(ControlDirectory directory, const std::string& cluster = {})
      : directory_(std::move(directory)), prefix_(cluster.empty() ? "version." : "version." + cluster + ".") {}

  /// Newest first.
  std::vector<std::uint64_t> numbers() const;

  std::optional<Version> read(std::uint64_t number) const;
  void write(std::uint64_t number, const Version& version) const;

 private:
  ControlDirectory directory_;
  std::string prefix_;
};

}  // namespace sluice::operate
