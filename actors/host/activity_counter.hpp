#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <utility>

namespace sluice::host {

/// Counts the reasons to think that something will still move: messages on their way or being handled, and waits that
/// end by themselves in more work. At zero the flow is idle, and no one had to poll to find that out.
class ActivityCounter {
 public:
  /// One such reason, for as long as it lives.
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

  /// Set it before anything runs. It is called on the thread that lets go of the last token.
  void on_idle(std::function<void()> notice) { on_idle_ = std::move(notice); }

  bool is_idle() const { return count_ == 0; }

 private:
  std::atomic<std::int64_t> count_ = 0;
  std::function<void()> on_idle_;
};

}  // namespace sluice::host
