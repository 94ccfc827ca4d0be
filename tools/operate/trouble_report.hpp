#pragma once

#include <optional>
#include <string>
#include <vector>

#include <sluice/actors/metrics/trouble.hpp>
#include <sluice/tools/operate/control_directory.hpp>

namespace sluice::operate {

/// The file in `control/` through which a running flow reports its troubles to `sluice status`, with or without an API.
/// It leaves out outages, which are in the store.
class TroubleReport {
 public:
  explicit TroubleReport(ControlDirectory directory) : directory_(std::move(directory)) {}

  /// Writes the file if these differ from what it has. After a failure, such as a full disk, the next call tries again.
  void update(const std::vector<Trouble>& troubles);

  /// A line for each trouble. Throws Error.
  std::vector<std::string> read() const;

 private:
  ControlDirectory directory_;
  std::optional<std::string> written_;
};

}  // namespace sluice::operate
