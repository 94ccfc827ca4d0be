#include <algorithm>
#include <system_error>

#include <sluice/flows/os/io_threads.hpp>

namespace sluice::os {
namespace {

constexpr std::size_t max_threads = 32;

/// One caller leaves some threads for the others, since its calls may hang on a share that is down.
constexpr std::size_t max_threads_for_one_caller = 15;

}  // namespace

void IoThreads::call(std::size_t most, const std::function<void()>& help) {
  std::unique_lock lock(mutex_);
  std::size_t wanted = std::min(most, max_threads_for_one_caller);
  try {
    for (; idle_ < work_.size() + wanted && threads_.size() < max_threads; ++idle_)
      threads_.emplace_back([this](const std::stop_token& stop) { serve(stop); });
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the caller then does more of the work itself
  }
  wanted = std::min(wanted, idle_ - work_.size());
  work_.insert(work_.end(), wanted, help);
  lock.unlock();
  for (; wanted > 0; --wanted) has_work_.notify_one();
}

void IoThreads::serve(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (has_work_.wait(lock, stop, [&] { return !work_.empty(); })) {
    const std::function<void()> help = std::move(work_.front());
    work_.pop_front();
    --idle_;
    lock.unlock();
    help();
    lock.lock();
    ++idle_;
  }
}

}  // namespace sluice::os
