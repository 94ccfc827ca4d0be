#pragma once

// One task of a processor whose code is in a worker. It opens a channel when it needs one, and if the worker ends in a
// run it finds the flowfile at fault: see "Finding the flowfile at fault" in docs/internals/worker-protocol.md.

#include <cstddef>
#include <limits>
#include <memory>
#include <string>
#include <vector>

#include <sluice/flows/modules/script/session/run_channel.hpp>

namespace sluice::script_module {

/// What the tasks of a processor share.
struct WorkerCode {
  Component component;
  std::vector<std::string> relationships;
  bool has_state;
};

class WorkerTask final : public Triggered::Task {
 public:
  /// The code must outlive it.
  WorkerTask(const WorkerCode& code, std::size_t number) : code_(code), number_(number), state_(code.has_state) {}

  void trigger(TriggerRun& run, Step& step) override;
  void finish(Step& step) override { state_.save(step); }
  void abandon() override { channel_.reset(); }

 private:
  class Run;

  const WorkerCode& code_;
  const std::size_t number_;
  ComponentState state_;
  std::unique_ptr<RunChannel> channel_;
  /// Code that takes few inputs in a run is offered few, so that the rest are not encoded again and again.
  std::size_t max_inputs_ = std::numeric_limits<std::size_t>::max();
};

}  // namespace sluice::script_module
