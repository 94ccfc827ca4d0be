#pragma once

// How an application sends flowfiles to one of a flow's `inputs`. To send from a CAF actor, see to_actor.hpp.

#include <exception>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <vector>

#include <sluice/actors/engine/engine.hpp>

namespace sluice::engine {
class InputBuffer;
}

namespace sluice {

/// Engine::input() returns it. Thread-safe.
///
/// Flowfiles enter the flow in the order in which they were accepted, as its queues and the disk have room. Until then
/// they are in the port's buffer. That accepts a send of any size while it holds less than the port's smallest queue
/// may, and less than 5,000 flowfiles and 16 MB.
///
/// Each send that is accepted ends in one of two ways. Either all its flowfiles are durable, or it fails with an Outage
/// because a commit failed or the engine stopped. Any first part of it may then have been stored: send it again, and
/// expect repeats.
class InputPort {
 public:
  /// Gets null once the flowfiles are durable, or else the failure. It is called once, on any thread, and must return
  /// soon, throw nothing and not call the engine.
  using OnDurable = std::function<void(std::exception_ptr failure)>;

  explicit InputPort(std::shared_ptr<engine::InputBuffer> buffer) : buffer_(std::move(buffer)) {}

  /// Blocks while the buffer is full. The future is ready when the send has ended. It need not be kept if
  /// Engine::settle() comes before the stop. Throws Stopped if the engine stops first.
  std::future<void> send(std::vector<Input> inputs);

  /// The same, but gives up after `timeout`, returns nothing and leaves `inputs` as it was. Otherwise it empties it.
  std::optional<std::future<void>> try_send(std::vector<Input>& inputs, Duration timeout = {});

  /// The same with a callback, which is called only if this returns true. With no timeout it suits an actor.
  bool try_send(std::vector<Input>& inputs, OnDurable on_durable, Duration timeout = {});

  /// For input_actor(). The type is not public.
  const std::shared_ptr<engine::InputBuffer>& buffer() const { return buffer_; }

 private:
  std::shared_ptr<engine::InputBuffer> buffer_;
};

}  // namespace sluice
