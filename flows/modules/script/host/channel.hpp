#pragma once

// One connection to a worker: see docs/internals/worker-protocol.md.

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include <sluice/flows/modules/script/host/frame.hpp>
#include <sluice/flows/modules/script/host/worker.hpp>
#include <sluice/flows/sdk/files.hpp>
#include <sluice/flows/sdk/json.hpp>

namespace sluice {
class Step;
}

namespace sluice::script_module {

struct Reply {
  json::Value body;
  std::string_view payload;  ///< valid until the channel next receives
};

/// Deals with a frame that comes before a reply, such as `log` or a call, which it answers through Channel::out().
using FrameHandler = std::function<void(Frame&)>;

/// A buffered connection. Writing never blocks: frames wait in out() and are sent while the caller waits to receive,
/// so full buffers cannot deadlock the two sides. Not thread-safe.
///
/// A call that waits throws Stopped, WorkerEnded or ProtocolError. After the last two, destroy the channel.
class Channel {
 public:
  /// Starts the worker if need be. Throws Outage if it cannot start, and Stopped.
  Channel(Worker worker, Sharing sharing, const std::stop_token& stop);
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;

  /// Gives the worker a few seconds to stop the components, unless the last call threw. A worker that had only this
  /// channel then ends.
  ~Channel();

  FrameWriter& out() { return out_; }

  /// The next frame, which is valid until the next call that receives. Kills the worker if no byte moves for
  /// `patience`, which by default is Worker::patience().
  Frame receive(const std::stop_token& stop, std::optional<Duration> patience = std::nullopt);

  /// The same, but it returns nothing, and leaves the worker alone, if no byte moves for `patience`. That may be zero.
  std::optional<Frame> try_receive(const std::stop_token& stop, Duration patience);

  /// Sends a `request` and waits for its `reply`. Throws Error or Outage with the message of a reply that has `error`,
  /// after which the channel can still be used. `dying` becomes a WorkerEnded with its message. Other frames go to
  /// `handle`. With no handler, `log` is kept for log_output(), and calls are refused.
  Reply request(const json::Value& body, const std::stop_token& stop, const FrameHandler& handle = {},
                std::string_view payload = {}, std::optional<Duration> patience = std::nullopt);

  /// Ends the worker and its children at once, as after `dying`. Its other channels get Cause::other_channel.
  void kill();

  /// Keeps the destructor from waiting for a worker that is still busy.
  void abandon() { is_broken_ = true; }

  /// Whether the worker is known to have ended, as it may have while the channel was idle.
  bool has_ended() const;

  /// Logs what the worker has written to its standard output and error since any channel last asked. It costs next to
  /// nothing if there is none, so call it after each run, and after WorkerEnded.
  void log_output(Step& step);

  const Worker& worker() const { return worker_; }

 private:
  std::optional<Frame> buffered_frame();
  bool read_some();
  void send();
  void handle_unasked(Frame& frame);

  Worker worker_;
  std::shared_ptr<WorkerProcess> process_;
  os::Descriptor socket_;
  os::Descriptor wake_;
  FrameWriter out_;
  ByteBuffer in_;
  std::size_t in_consumed_ = 0;
  bool is_at_end_ = false;
  bool is_broken_ = false;
  bool is_waiting_ = false;  ///< it stays set if the wait throws
};

/// Writes a `log` frame's message to the step's log.
void log_frame(FrameReader& fields, Step& step);

}  // namespace sluice::script_module
