#pragma once

#include <atomic>
#include <deque>

#include <sluice/actors/host/worker.hpp>
#include <sluice/flows/base/executor.hpp>

namespace sluice::host {

/// A crew of actors on the pool, so it has no threads beyond those that the settings allow.
class PoolExecutor final : public Executor {
 public:
  PoolExecutor(ActorGroup& stage, std::size_t size) {
    while (hands_.size() < size) hands_.emplace_back(stage);
  }

  /// Null if it has no one.
  Executor* if_any() { return hands_.empty() ? nullptr : this; }

 private:
  struct Hand {
    explicit Hand(ActorGroup& stage) : worker(stage, Thread::pooled) {}
    Worker worker;
    std::atomic<bool> is_called = false;
  };

  void call(std::size_t most, const std::function<void()>& help) override {
    for (Hand& hand : hands_) {
      if (most == 0) return;
      if (hand.is_called.exchange(true)) continue;
      --most;
      hand.worker.address().send([&hand, help] {
        hand.is_called = false;
        help();
      });
    }
  }

  std::deque<Hand> hands_;
};

}  // namespace sluice::host
