#include <utility>
#include <variant>

#include <sluice/actors/processors/drivers/source_driver.hpp>
#include <sluice/flows/session/process_session.hpp>

namespace sluice::processors {
namespace {

constexpr int max_failed_drains = 3;

}  // namespace

SourceDriver::SourceDriver(std::unique_ptr<Processor> processor, Listener::EngineCallbacks callbacks)
    : processor_(std::move(processor)),
      draining_(dynamic_cast<DrainingListener*>(processor_.get())),
      callbacks_(std::move(callbacks)) {
  const ProcessorForm form = processor_->as_form();
  if (Listener* const* listener = std::get_if<Listener*>(&form)) unopened_ = *listener;
  source_ = unopened_ != nullptr ? unopened_ : std::get<Source*>(form);
}

void SourceDriver::start(session::ProcessSession& session) {
  session.run([&] { source_->start(session); });
  is_started_ = true;
}

Source::Next SourceDriver::poll(session::ProcessSession& session) {
  if (is_paused_) resume();
  if (unopened_ != nullptr) unopened_->open(callbacks_);
  unopened_ = nullptr;
  needs_draining_ = draining_ != nullptr;
  return session.run(*source_);
}

void SourceDriver::drain(session::ProcessSession& session) {
  session.run([&] { needs_draining_ = draining_->drain(session); });
}

void SourceDriver::end_drain(bool has_failed) {
  failed_drains_ = has_failed ? failed_drains_ + 1 : 0;
  if (has_failed) needs_draining_ = failed_drains_ < max_failed_drains;
}

std::optional<Duration> SourceDriver::pause() {
  const std::optional<Duration> repeat_after = source_->pause();
  is_paused_ = true;
  return repeat_after;
}

void SourceDriver::resume() {
  source_->resume();
  is_paused_ = false;
}

void SourceDriver::stop() {
  is_paused_ = needs_draining_ = false;
  failed_drains_ = 0;
  if (std::exchange(is_started_, false)) source_->stop();
}

}  // namespace sluice::processors
