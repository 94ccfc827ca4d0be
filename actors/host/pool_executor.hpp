#pragma once

// The Executor that processors get from Step::executor(). It lends them the idle threads of the actors' pool.

#include <atomic>
#include <deque>

#include <sluice/actors/host/worker.hpp>
#include <sluice/flows/base/executor.hpp>

namespace sluice::host {

/// Its helpers are actors on the pool, so it adds no threads to those that the settings allow. Thread-safe.
class PoolExecutor final : public Executor {
 public:
  PoolExecutor(ActorGroup& actors, std::size_t size) {
    while (helpers_.size() < size) helpers_.emplace_back(actors);
  }

  /// Null if it has no helpers.
  Executor* if_any() { return helpers_.empty() ? nullptr : this; }

 private:
  struct Helper {
    explicit Helper(ActorGroup& actors) : worker(actors, Thread::spare) {}
    Worker worker;
    std::atomic<bool> is_called = false;
  };

  void call(std::size_t most, const std::function<void()>& help) override {
    for (Helper& helper : helpers_) {
      if (most == 0) return;
      if (helper.is_called.exchange(true)) continue;
      --most;
      helper.worker.address().send([&helper, help] {
        helper.is_called = false;
        help();
      });
    }
  }

  std::deque<Helper> helpers_;
};

}  // namespace sluice::host
