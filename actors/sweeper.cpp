#include <spdlog/logger.h>

#include <sluice/actors/sweeper.hpp>
#include <sluice/flows/text.hpp>

namespace sluice {

Sweeper::Sweeper(Runtime& runtime, std::function<void()> on_swept)
    : runtime_(runtime), on_swept_(std::move(on_swept)) {}

void Sweeper::on(Sweep) {
  const TimePoint now = runtime_.environment.now();
  std::optional<TimePoint> next;
  try {
    next = runtime_.store.tidy(now, runtime_.stop.get_token());
  } catch (const Error& error) {
    runtime_.logger.warn("some unused content stays on the disk: {}", printable(error.what()));
    next = now + Reclaimer::patience;
  }
  alarm_.set(self_, next, now);
  on_swept_();
}

void Sweeper::on(const Alarm::Rang& rang) {
  alarm_.on(rang);
  self_.send_quietly(Sweep{});
}

}  // namespace sluice
