#include <spdlog/logger.h>

#include <sluice/actors/engine/content_sweeper.hpp>
#include <sluice/flows/base/text.hpp>

namespace sluice::engine {
namespace {

constexpr auto unfreed_subject = "unused content";
constexpr auto quarantine_subject = "damaged records";

}  // namespace

ContentSweeper::ContentSweeper(runtime::Runtime& runtime, std::function<void()> on_swept)
    : runtime_(runtime), on_swept_(std::move(on_swept)) {
  report_quarantine();
}

void ContentSweeper::report_quarantine() {
  const std::vector<std::string> messages = runtime_.store.quarantine_messages();
  has_quarantine_ = !messages.empty();
  if (has_quarantine_) {
    runtime_.troubles.report(quarantine_subject, messages.back());
  } else {
    runtime_.troubles.clear(quarantine_subject);
  }
}

void ContentSweeper::on(Sweep) {
  const TimePoint now = runtime_.environment.now();
  std::optional<TimePoint> next;
  try {
    next = runtime_.store.reclaim(now, runtime_.stop.get_token());
    if (std::exchange(has_failed_, false)) runtime_.troubles.clear(unfreed_subject);
    if (has_quarantine_) report_quarantine();
  } catch (const Exception& error) {
    const std::string cause = fmt::format("some unused content stays on the disk: {}", error.what());
    if (!std::exchange(has_failed_, true)) {
      runtime_.logger.warn("{}", printable(cause));
    } else {
      runtime_.troubles.report(unfreed_subject, cause);
    }
  }
  if (has_failed_ || has_quarantine_) next = now + space::Reclaimer::trim_delay;
  timer_.set(self_, next, now);
  on_swept_();
}

void ContentSweeper::on(const host::WakeupTimer::Fired& fired) {
  timer_.on(fired);
  self_.send_uncounted(Sweep{});
}

}  // namespace sluice::engine
