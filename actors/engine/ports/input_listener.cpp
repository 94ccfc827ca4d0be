#include <utility>

#include <sluice/actors/engine/ports/input_listener.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice::engine {
namespace {

/// A run learns only after a flowfile is sent whether it has room for more bytes, so it takes this much at a time.
constexpr std::uint64_t helping_bytes = kibibytes(64).bytes;
constexpr std::size_t helping_count = 256;

/// No message tells a listener that the disk has room again.
constexpr Duration disk_pause = std::chrono::milliseconds(100);

class Entry final : public Listener {
 public:
  Entry(Setup& setup, std::shared_ptr<InputBuffer> feed)
      : feed_(std::move(feed)), success_(setup.relationship("success")) {}
  Entry(const Entry&) = delete;
  Entry& operator=(const Entry&) = delete;
  ~Entry() override { feed_->detach(this); }

  void open(EngineCallbacks callbacks) override {
    engine_callbacks_ = std::move(callbacks);
    feed_->attach(this, engine_callbacks_.wake);
  }

  Next poll(Step& step) override {
    if (!feed_->has_input()) return {Next::When::woken};
    const bool was_held = std::exchange(is_held_, !engine_callbacks_.is_open());
    // The next turn comes when the queues have room. If the callbacks is shut even then, the disk is short.
    if (is_held_) return {Next::When::drained, was_held ? disk_pause : Duration{}};

    const auto claim = std::make_shared<InputBuffer::Claim>(feed_);
    try {
      while (step.room() > 0 && feed_->has_input()) {
        for (const Input& input : claim->take({std::min(step.room(), helping_count), helping_bytes})) {
          send_input(input, step, success_);
        }
      }
      step.content().flush();
    } catch (const std::exception& error) {
      claim->fail(error.what());
      throw;
    }
    step.after_commit([claim] { claim->commit(); });
    if (feed_->has_input()) engine_callbacks_.wake();
    return {Next::When::woken};
  }

 private:
  std::shared_ptr<InputBuffer> feed_;
  Relationship success_;
  EngineCallbacks engine_callbacks_;
  bool is_held_ = false;
};

}  // namespace

void send_input(const Input& input, Step& step, Relationship relationship) {
  FlowFile flowfile = step.create();
  for (const auto& [attribute, value] : input.attributes) flowfile.set(attribute, value);
  flowfile.set_content(step.store(input.content));
  step.send(flowfile, relationship);
}

Spec input_listener_spec(std::shared_ptr<InputBuffer> feed) {
  return {
      .type = "InputPort",
      .summary = "Takes flowfiles from the application that runs the flow.",
      .relationships = {{"success", "Every flowfile that the application sends."}},
      .create = [feed = std::move(feed)](Setup& setup) { return std::make_unique<Entry>(setup, feed); },
  };
}

}  // namespace sluice::engine
