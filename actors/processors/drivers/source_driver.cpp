#include <optional>
#include <utility>
#include <variant>

#include <sluice/actors/processors/drivers/source_driver.hpp>
#include <sluice/flows/session/process_session.hpp>

namespace sluice::processors {
namespace {

class ListenerDriver final : public SourceDriver {
 public:
  ListenerDriver(Listener& listener, Listener::EngineCallbacks callbacks)
      : SourceDriver(listener), listener_(listener), callbacks_(std::move(callbacks)) {}

  bool needs_opening() const override { return callbacks_.has_value(); }

  Source::Next poll(session::ProcessSession& session) override {
    if (callbacks_) listener_.open(*std::exchange(callbacks_, std::nullopt));
    return SourceDriver::poll(session);
  }

 private:
  Listener& listener_;
  std::optional<Listener::EngineCallbacks> callbacks_;  ///< until it is opened
};

}  // namespace

Source::Next SourceDriver::poll(session::ProcessSession& session) { return session.run(source_); }

std::unique_ptr<SourceDriver> make_source_driver(Processor& processor, Listener::EngineCallbacks callbacks) {
  const ProcessorForm form = processor.as_form();
  if (Listener* const* listener = std::get_if<Listener*>(&form)) {
    return std::make_unique<ListenerDriver>(**listener, std::move(callbacks));
  }
  return std::make_unique<SourceDriver>(*std::get<Source*>(form));
}

}  // namespace sluice::processors
