#pragma once

#include <optional>

#include <sluice/flows/base/units.hpp>

namespace sluice {

class Step;

/// A second base class for a sink that keeps state, and has work to do even when no flowfile comes.
class Tending {
 public:
  virtual ~Tending() = default;

  /// Called in a run of its own: at the start, after the Step::after_commit() actions of any run, and at the time that
  /// it last returned. A single pass does not wait for that time. Whatever it throws is an outage.
  virtual std::optional<TimePoint> tend(Step& step) const = 0;
};

}  // namespace sluice
