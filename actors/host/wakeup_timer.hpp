#pragma once

#include <optional>

#include <sluice/actors/host/actor_group.hpp>

namespace sluice::host {

/// An actor's alarm clock. Timers cannot be cancelled, so it sets one only if none rings sooner. It may ring early or
/// for nothing: the actor then sets it again.
class WakeupTimer {
 public:
  struct Fired {
    TimePoint time;
  };

  template <class Actor>
  void set(const Address<Actor>& actor, std::optional<TimePoint> time, TimePoint now) {
    if (!time || (set_for_ && *set_for_ <= *time)) return;
    set_for_ = time;
    actor.send_after(*time - now, Fired{*time});
  }

  void on(const Fired& rang) {
    if (set_for_ == rang.time) set_for_.reset();
  }

 private:
  std::optional<TimePoint> set_for_;
};

}  // namespace sluice::host
