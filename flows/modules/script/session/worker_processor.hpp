#pragma once

// Makes a processor of a component: the engine then triggers the component in its worker, and commits its sessions.

#include <memory>

#include <sluice/flows/modules/script/host/component.hpp>

namespace sluice::script_module {

/// What the engine must know of a component's code before it runs.
struct ProcessorFacts {
  /// It is known to use its state, and so has one task. Any other may use its state if the flow gives it one task.
  bool is_stateful = false;
  /// It must not be triggered on two threads at once, and so has one task.
  bool is_serial = false;
  /// It is triggered even while its queues are empty.
  bool triggers_when_empty = false;
  /// It is never a source, even if no connection leads to it.
  bool needs_input = false;
  /// It is always a source.
  bool forbids_input = false;
};

/// A Triggered processor if it has input or needs it, and otherwise a Source. It has the relationships that `setup`
/// has by now, so ask for those that the code names first. Starts no worker.
std::unique_ptr<Processor> make_worker_processor(Setup& setup, Component component, const ProcessorFacts& facts = {});

}  // namespace sluice::script_module
