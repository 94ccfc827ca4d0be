#pragma once

// A channel on which a processor's component is open, and the exchange of one run on it: from `run` to `end`.

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <sluice/flows/modules/script/session/call_handler.hpp>
#include <sluice/flows/modules/script/session/input_encoder.hpp>
#include <sluice/flows/modules/script/session/session_decoder.hpp>

namespace sluice::script_module {

/// Not thread-safe.
class RunChannel {
 public:
  struct Options {
    std::size_t max_inputs;
    std::chrono::milliseconds time;  ///< after which the worker begins no further trigger
    bool reports_taken;
  };

  /// A session that cannot go on, and after which the channel is of no further use.
  struct Failure {
    enum class Cause {
      /// The worker has sent `dying`.
      dying,
      /// The engine cannot accept the session, which the worker takes to be committed.
      refused,
    };

    Cause cause;
    std::vector<InputId> inputs;  ///< as the worker has named them
    std::string message;
  };

  /// Starts the component, which must outlive it, as must the relationships. Throws Outage and Stopped.
  RunChannel(const Component& component, std::span<const std::string> relationships, std::size_t task, Sharing sharing,
             Step& step);

  /// Offers the inputs that are waiting, and commits the worker's sessions. Throws Outage, such as WorkerEnded or
  /// ProtocolError, and Stopped. After that, or a Failure, roll back the open session and destroy the channel.
  std::optional<Failure> run(TriggerRun& run, Step& step, InputLedger& ledger, ComponentState& state,
                             const Options& options);

  /// The inputs that the worker's open sessions have.
  const std::vector<InputId>& held() const { return held_; }

  /// Whether closing it would neither roll back a session nor skip a callback.
  bool is_idle() const { return held_.empty() && chunks_.empty() && !awaits_sync_; }

  Sharing sharing() const { return sharing_; }
  Channel& channel() { return channel_; }

 private:
  void send_run(TriggerRun& run, Step& step, const InputLedger& ledger, const ComponentState& state,
                const Options& options);
  Frame receive(const std::stop_token& stop);
  std::optional<Failure> receive_sessions(TriggerRun& run, InputLedger& ledger, SessionDecoder& sessions);
  void read_end(FrameReader& fields, TriggerRun& run);

  std::span<const std::string> relationships_;
  Sharing sharing_;
  Channel channel_;
  CallContext context_;
  CallHandler calls_;
  InputEncoder encoder_;

  std::uint64_t runs_ = 0;
  std::uint64_t synced_ = 0;
  std::optional<std::string> state_;  ///< as the worker has it
  std::optional<std::chrono::steady_clock::time_point> stop_deadline_;

  // From the last `end`.
  std::vector<InputId> held_;
  std::vector<std::uint64_t> chunks_;
  bool awaits_sync_ = false;
};

}  // namespace sluice::script_module
