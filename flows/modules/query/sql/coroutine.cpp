#include <sluice/flows/modules/query/sql/coroutine.hpp>
#include <sluice/flows/sdk/errors.hpp>

namespace sluice::query_module::sql {

Coroutine::Coroutine(std::function<void()> work)
    : thread_([this, work = std::move(work)] {
        try {
          std::unique_lock lock(mutex_);
          await_turn(lock);
          lock.unlock();
          work();
        } catch (...) {
          failure_ = std::current_exception();
        }
        const std::scoped_lock lock(mutex_);
        has_ended_ = true;
        changed_.notify_all();
      }) {}

Coroutine::~Coroutine() {
  const std::scoped_lock lock(mutex_);
  is_cancelled_ = true;
  changed_.notify_all();
}

void Coroutine::resume() {
  const std::scoped_lock lock(mutex_);
  is_running_ = true;
  changed_.notify_all();
}

bool Coroutine::wait() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return !is_running_ || has_ended_; });
  if (has_ended_ && failure_) std::rethrow_exception(failure_);
  return !has_ended_;
}

void Coroutine::yield() {
  std::unique_lock lock(mutex_);
  is_running_ = false;
  changed_.notify_all();
  await_turn(lock);
}

void Coroutine::await_turn(std::unique_lock<std::mutex>& lock) {
  changed_.wait(lock, [&] { return is_running_ || is_cancelled_; });
  if (is_cancelled_) throw Stopped();
}

}  // namespace sluice::query_module::sql
