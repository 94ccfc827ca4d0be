#pragma once

#include <map>
#include <string>

#include <sluice/tools/operate/control_directory.hpp>

namespace spdlog {
class logger;
}

namespace sluice::operate {

/// Records in `control/` the values that the flow last read from parameter and settings files. The audit log can then
/// report a change to them, even one made while the flow was stopped. See Revision::outside_values.
class ParameterHistory {
 public:
  explicit ParameterHistory(ControlDirectory directory) : directory_(std::move(directory)) {}

  /// Stores these, and returns a line for each that had another value before. Logs a failure instead of throwing it.
  std::string update(const std::map<std::string, std::string>& values, spdlog::logger& logger) const;

 private:
  ControlDirectory directory_;
};

}  // namespace sluice::operate
