#pragma once

// Turns a worker's `output`, `commit` and `fault` frames into the sessions of a TriggerRun.

#include <functional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include <sluice/flows/modules/script/session/call_context.hpp>
#include <sluice/flows/modules/script/session/component_state.hpp>
#include <sluice/flows/modules/script/session/input_ledger.hpp>

namespace sluice::script_module {

/// It lasts for one `run` frame. All that it is given must outlive it. Not thread-safe.
///
/// If a call throws Error, the engine cannot accept the open session.
class SessionDecoder {
 public:
  SessionDecoder(TriggerRun& run, CallContext& context, std::span<const std::string> relationships, InputLedger& ledger,
                 ComponentState& state)
      : run_(run), context_(context), relationships_(relationships), ledger_(ledger), state_(state) {}

  void output(FrameReader& fields);
  void commit(FrameReader& fields);
  void fault(FrameReader& fields);

  /// The inputs that the open session has taken, or made flowfiles from. They may repeat.
  const std::vector<InputId>& named_inputs() const { return named_; }

 private:
  struct Taken {
    InputId id;
    bool stays;  ///< it is rolled back, and may be taken again
  };

  Destination read_destination(FrameReader& fields) const;

  TriggerRun& run_;
  CallContext& context_;
  std::span<const std::string> relationships_;
  InputLedger& ledger_;
  ComponentState& state_;

  std::vector<InputId> ids_;  ///< of the last frame
  std::vector<InputId> named_;
  std::vector<Taken> taken_;
  std::string transit_uri_;
  std::set<std::string, std::less<>> counter_names_;
};

}  // namespace sluice::script_module
