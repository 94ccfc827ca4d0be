#pragma once

// Decides from a processor's last run whether the next one is worth sharing with idle threads, and how much of it: see
// shared_run.hpp. It offers only as many flowfiles as should fit into one run, since work past that would be dropped.

#include <atomic>
#include <functional>
#include <memory>
#include <vector>

#include <sluice/actors/processors/shared_run.hpp>
#include <sluice/actors/runtime/runtime.hpp>

namespace sluice::processors {

/// Part of the processor's actor, and for that alone.
class SharingPlanner {
 public:
  using ContextMaker = std::function<session::StepContext(ContentWriter&)>;

  /// Only the runs of a stateless step are ever shared.
  SharingPlanner(runtime::Runtime& runtime, Processor& processor, std::size_t tasks);

  /// For a run on up to `flowfiles`, within the limits of `context`. The plan is valid until the next call.
  SharingPlan plan(std::size_t flowfiles, const session::StepContext& context, const ContextMaker& make_context);

  void note_run(const RunCost& cost);

  /// Whether it is a Plain processor with one task that does not block, whose result for a flowfile depends on no other
  /// flowfile.
  bool is_stateless_step() const { return is_stateless_step_; }

  /// Whether a run on that many flowfiles should be over before another thread could wake.
  bool is_brief(std::size_t flowfiles) const;

  /// Each helper's writer keeps the file that it is filling from being freed. Any thread may ask whether there are any.
  bool has_writers() const { return has_writers_; }
  void close_writers();

 private:
  Duration time_for(std::size_t flowfiles) const;
  std::size_t flowfiles_that_fit(const session::StepContext& context) const;

  runtime::Runtime& runtime_;
  const bool is_stateless_step_;
  RunCost last_;
  std::vector<std::unique_ptr<store::ContentAppender>> writers_;  ///< of the helpers
  std::atomic<bool> has_writers_ = false;
};

}  // namespace sluice::processors
