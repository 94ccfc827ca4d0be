#include <cstdint>
#include <deque>
#include <exception>
#include <map>
#include <memory>
#include <string>

#include <caf/actor_system.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/response_promise.hpp>
#include <caf/sec.hpp>

#include <sluice/actors/engine/ports/input_buffer.hpp>
#include <sluice/actors/to_actor.hpp>
#include <sluice/flows/base/error.hpp>

namespace sluice::engine {

// What the port's buffer tells an InputActor.
struct BufferReady {};
struct BufferClosed {};
struct SendEnded {
  std::uint64_t number;
  std::exception_ptr failure;
};

}  // namespace sluice::engine

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(sluice::engine::BufferReady)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(sluice::engine::BufferClosed)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(sluice::engine::SendEnded)

namespace sluice::engine {
namespace {

caf::error error_for(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const std::exception& error) {
    return caf::make_error(caf::sec::runtime_error, std::string(error.what()));
  }
}

class InputActor final : public caf::event_based_actor {
 public:
  InputActor(caf::actor_config& config, std::shared_ptr<InputBuffer> buffer)
      : caf::event_based_actor(config), buffer_(std::move(buffer)) {}

  caf::behavior make_behavior() override {
    set_default_handler(caf::drop);
    buffer_->when_closed([self = handle()] { caf::anon_send(self, BufferClosed{}); });
    return {[this](std::vector<Input>& inputs) { return take(std::move(inputs)); },
            [this](BufferReady) { offer_waiting(); }, [this](const SendEnded& ended) { respond(ended); },
            [this](BufferClosed) { quit(); }};
  }

  void on_exit() override {
    const caf::error stopped = error_for(std::make_exception_ptr(Stopped()));
    for (auto& [number, response] : std::exchange(accepted_, {})) response.deliver(stopped);
    for (Request& request : std::exchange(waiting_, {})) request.response.deliver(stopped);
  }

 private:
  struct Request {
    std::vector<Input> inputs;
    caf::response_promise response;
  };

  caf::actor handle() { return caf::actor_cast<caf::actor>(this); }

  caf::response_promise take(std::vector<Input> inputs) {
    caf::response_promise response = make_response_promise();
    if (waiting_.size() >= max_waiting_requests) {
      response.deliver(caf::make_error(caf::sec::unavailable_or_would_block));
    } else {
      waiting_.push_back({std::move(inputs), response});
      // If others are waiting, BufferReady is to come.
      if (waiting_.size() == 1) offer_waiting();
    }
    return response;
  }

  void offer_waiting() {
    for (; !waiting_.empty(); waiting_.pop_front()) {
      Request& request = waiting_.front();
      const std::uint64_t number = ++last_number_;
      const auto on_durable = [self = handle(), number](std::exception_ptr failure) {
        caf::anon_send(self, SendEnded{number, std::move(failure)});
      };
      try {
        if (!buffer_->offer(request.inputs, on_durable, Duration::zero())) {
          return buffer_->when_ready([self = handle()] { caf::anon_send(self, BufferReady{}); });
        }
        accepted_.emplace(number, std::move(request.response));
      } catch (const Stopped&) {
        request.response.deliver(error_for(std::current_exception()));
      }
    }
  }

  void respond(const SendEnded& ended) {
    caf::response_promise response = std::move(accepted_.extract(ended.number).mapped());
    ended.failure ? response.deliver(error_for(ended.failure)) : response.deliver(caf::ok_atom::value);
  }

  const std::shared_ptr<InputBuffer> buffer_;
  std::deque<Request> waiting_;                              ///< for room in the buffer
  std::map<std::uint64_t, caf::response_promise> accepted_;  ///< by the buffer, and not yet durable
  std::uint64_t last_number_ = 0;
};

}  // namespace
}  // namespace sluice::engine

namespace sluice {

caf::actor input_actor(caf::actor_system& system, InputPort& port) {
  return system.spawn<engine::InputActor>(port.buffer());
}

}  // namespace sluice
