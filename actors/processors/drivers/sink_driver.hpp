#pragma once

// The driver of a Sink. It ends each run with Sink::finish(), and arranges the runs for Sink::tend().

#include <sluice/actors/processors/drivers/plain_driver.hpp>

namespace sluice::processors {

class SinkDriver final : public PlainDriver {
 public:
  /// See make_driver() for `request_tending`.
  SinkDriver(const Sink& sink, std::function<void()> request_tending);

  void begin(DriverRun& run, bool has_input) const override;
  bool looks_ahead() const override { return sink_.lookahead() > 1; }
  std::size_t prepare(DriverRun& run, const UpcomingInput& upcoming) const override;
  void process(DriverRun& run, const Siblings& input, std::string& position, std::size_t& done) const override;
  void finish(DriverRun& run) const override { sink_.finish(run.session); }

  void note_result(RunResult& result, const Environment& environment) override;
  bool is_stuck(const transactions::Transaction& run) const override { return has_put_off(run); }

  std::optional<TimePoint> tend_at() const override { return tend_at_; }
  void request_tending() override { tend_at_ = TimePoint{}; }
  void begin_tending() override { tend_at_.reset(); }

  std::optional<std::string> changed_checkpoint() const override { return sink_.changed_checkpoint(); }
  void restore_checkpoint(std::string_view checkpoint) const override { sink_.restore_checkpoint(checkpoint); }

 private:
  const Sink& sink_;
  const bool needs_tending_;
  std::function<void()> request_tending_;
  std::optional<TimePoint> tend_at_;
};

}  // namespace sluice::processors
