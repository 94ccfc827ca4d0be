#include <utility>

#include <sluice/actors/engine/ports/input_listener.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice::engine {
namespace {

/// A run learns only after a flowfile is sent whether it has room for more bytes, so it takes this much at a time.
constexpr std::uint64_t chunk_bytes = kibibytes(64).bytes;
constexpr std::size_t chunk_count = 256;

/// No message tells a listener that the disk has room again.
constexpr Duration disk_pause = std::chrono::milliseconds(100);

class InputListener final : public Listener {
 public:
  InputListener(Setup& setup, std::shared_ptr<InputBuffer> buffer)
      : buffer_(std::move(buffer)), success_(setup.relationship("success")) {}
  InputListener(const InputListener&) = delete;
  InputListener& operator=(const InputListener&) = delete;
  ~InputListener() override { buffer_->detach(this); }

  void open(EngineCallbacks callbacks) override {
    engine_callbacks_ = std::move(callbacks);
    buffer_->attach(this, engine_callbacks_.wake);
  }

  Next poll(Step& step) override {
    if (!buffer_->has_input()) return {Next::When::woken};
    const bool was_blocked = std::exchange(is_blocked_, !engine_callbacks_.is_open());
    // The next poll comes when the queues have room. If input is refused even then, the disk is low on space.
    if (is_blocked_) return {Next::When::drained, was_blocked ? disk_pause : Duration{}};

    const auto claim = std::make_shared<InputBuffer::Claim>(buffer_);
    try {
      while (step.room() > 0 && buffer_->has_input()) {
        for (const Input& input : claim->take({std::min(step.room(), chunk_count), chunk_bytes})) {
          send_input(input, step, success_);
        }
      }
      step.content().flush();
    } catch (const std::exception& error) {
      claim->fail(error.what());
      throw;
    }
    step.after_commit([claim] { claim->commit(); });
    if (buffer_->has_input()) engine_callbacks_.wake();
    return {Next::When::woken};
  }

 private:
  std::shared_ptr<InputBuffer> buffer_;
  Relationship success_;
  EngineCallbacks engine_callbacks_;
  bool is_blocked_ = false;
};

}  // namespace

void send_input(const Input& input, Step& step, Relationship relationship) {
  FlowFile flowfile = step.create();
  for (const auto& [attribute, value] : input.attributes) flowfile.set(attribute, value);
  flowfile.set_content(step.store(input.content));
  step.send(flowfile, relationship);
}

Spec input_listener_spec(std::shared_ptr<InputBuffer> buffer) {
  return {
      .type = "InputPort",
      .summary = "Takes flowfiles from the application that runs the flow.",
      .relationships = {{"success", "Every flowfile that the application sends."}},
      .create = [buffer = std::move(buffer)](Setup& setup) { return std::make_unique<InputListener>(setup, buffer); },
  };
}

}  // namespace sluice::engine
