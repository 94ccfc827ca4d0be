#pragma once

// Tells when a flow is idle, without polling. It counts everything that can still bring work: messages that are on
// their way or being handled, tasks at work, and timers that the flow waits for. At zero the flow is idle.

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <utility>

namespace sluice::host {

/// Thread-safe. It must outlive its tokens.
class ActivityCounter {
 public:
  /// Counts as one for as long as it lives.
  class Token {
   public:
    Token() = default;
    explicit Token(ActivityCounter& activity) : activity_(&activity) { ++activity.count_; }

   private:
    struct Release {
      void operator()(ActivityCounter* activity) const {
        if (--activity->count_ == 0 && activity->on_idle_) activity->on_idle_();
      }
    };
    std::unique_ptr<ActivityCounter, Release> activity_;
  };

  /// Set the callback before any actor runs. It is called on the thread that releases the last token.
  void on_idle(std::function<void()> callback) { on_idle_ = std::move(callback); }

  bool is_idle() const { return count_ == 0; }

 private:
  std::atomic<std::int64_t> count_ = 0;
  std::function<void()> on_idle_;
};

}  // namespace sluice::host
