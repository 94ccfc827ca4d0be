#pragma once

// The driver of a Gathering processor, such as a merge. Each run hands over the input and the notices, and then lets
// the processor work on what it holds.

#include <sluice/actors/processors/drivers/driver.hpp>

namespace sluice::processors {

class GatheringDriver final : public Driver {
 public:
  explicit GatheringDriver(const Gathering& gathering) : gathering_(gathering) {}

  /// A run that ends before it gets to Gathering::tend() asks for another at once.
  void begin(DriverRun& run, bool /*has_input*/) const override { run.result.tend_at = TimePoint{}; }
  void process(DriverRun& run, const Siblings& input, std::string& position, std::size_t& done) const override;
  void notice(DriverRun& run, const Gathering::Notice& notice) const override;
  void end_input(DriverRun& run, bool is_drained) const override;

  void note_result(RunResult& result, const Environment& /*environment*/) override { tend_at_ = result.tend_at; }
  std::optional<TimePoint> tend_at() const override { return tend_at_; }

 private:
  const Gathering& gathering_;
  std::optional<TimePoint> tend_at_ = TimePoint{};
};

}  // namespace sluice::processors
