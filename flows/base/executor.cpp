#include <atomic>
#include <latch>
#include <memory>

#include <sluice/flows/base/executor.hpp>

namespace sluice {

void Executor::share(std::size_t count, const std::function<void(std::size_t)>& part) {
  struct Parts {
    explicit Parts(std::size_t all) : unfinished(static_cast<std::ptrdiff_t>(all)) {}
    std::atomic<std::size_t> next = 0;
    std::latch unfinished;
  };
  if (count == 0) return;
  const auto parts = std::make_shared<Parts>(count);
  // A thread that starts late finds no part left, and so does not touch `part`.
  const auto work = [parts, count, &part] {
    for (std::size_t index = parts->next++; index < count; index = parts->next++) {
      part(index);
      parts->unfinished.count_down();
    }
  };
  call(count - 1, work);
  work();
  parts->unfinished.wait();
}

struct Task::State {
  explicit State(std::function<void()> task) : work(std::move(task)) {}

  void run_once() {
    if (is_taken.exchange(true)) return;
    work();
    done.count_down();
  }

  std::function<void()> work;
  std::atomic<bool> is_taken = false;
  std::latch done{1};
};

Task::Task(Executor& executor, std::function<void()> work) : state_(std::make_shared<State>(std::move(work))) {
  executor.call(1, [state = state_] { state->run_once(); });
}

Task::~Task() {
  if (state_->is_taken.exchange(true)) state_->done.wait();
}

void Task::finish() {
  state_->run_once();
  state_->done.wait();
}

}  // namespace sluice
