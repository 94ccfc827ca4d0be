#pragma once

// Wakes an actor at the earliest of the times that it asks for. CAF's timers cannot be cancelled, so this sets a new
// one only if none fires sooner. It may fire early or needlessly: the actor then checks, and sets it again.

#include <optional>

#include <sluice/actors/host/actor_group.hpp>

namespace sluice::host {

/// A member of one actor, which passes each Fired message to on().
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

  void on(const Fired& fired) {
    if (set_for_ == fired.time) set_for_.reset();
  }

 private:
  std::optional<TimePoint> set_for_;
};

}  // namespace sluice::host
