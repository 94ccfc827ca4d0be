#include <spdlog/logger.h>

#include <sluice/actors/engine/content_sweeper.hpp>
#include <sluice/flows/base/text.hpp>

namespace sluice::engine {
namespace {

constexpr auto unfreed_subject = "unused content";
constexpr auto losses_subject = "damaged records";

}  // namespace

ContentSweeper::ContentSweeper(runtime::Runtime& runtime, std::function<void()> on_swept)
    : runtime_(runtime), on_swept_(std::move(on_swept)) {
  report_losses();
}

void ContentSweeper::report_losses() {
  const std::vector<std::string> losses = runtime_.store.quarantine_messages();
  has_losses_ = !losses.empty();
  if (has_losses_) {
    runtime_.troubles.report(losses_subject, losses.back());
  } else {
    runtime_.troubles.clear(losses_subject);
  }
}

void ContentSweeper::on(Sweep) {
  const TimePoint now = runtime_.environment.now();
  std::optional<TimePoint> next;
  try {
    next = runtime_.store.reclaim(now, runtime_.stop.get_token());
    if (std::exchange(has_failed_, false)) runtime_.troubles.clear(unfreed_subject);
    if (has_losses_) report_losses();
  } catch (const Exception& error) {
    const std::string cause = fmt::format("some unused content stays on the disk: {}", error.what());
    if (!std::exchange(has_failed_, true)) {
      runtime_.logger.warn("{}", printable(cause));
    } else {
      runtime_.troubles.report(unfreed_subject, cause);
    }
  }
  if (has_failed_ || has_losses_) next = now + space::Reclaimer::trim_delay;
  alarm_.set(self_, next, now);
  on_swept_();
}

void ContentSweeper::on(const host::WakeupTimer::Fired& rang) {
  alarm_.on(rang);
  self_.send_uncounted(Sweep{});
}

}  // namespace sluice::engine
