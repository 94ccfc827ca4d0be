#include <condition_variable>
#include <mutex>
#include <thread>

#include <poll.h>
#include <sys/eventfd.h>

#include <sluice/flows/modules/sql/client/server_wait.hpp>
#include <sluice/flows/modules/sql/odbc/worker.hpp>
#include <sluice/flows/sdk/files.hpp>

namespace sluice::sql_module::odbc {

using namespace std::chrono_literals;

namespace {

constexpr Duration clean_up_timeout = 2s;
constexpr Duration patience_with_driver = 1s;

}  // namespace

struct Worker::Shared {
  void serve() {
    std::unique_lock lock(mutex);
    for (;;) {
      changed.wait(lock, [&] { return job || is_ending; });
      if (is_ending) break;
      std::function<void(Link&)> current = std::exchange(job, nullptr);
      lock.unlock();
      current(link);
      current = nullptr;
      eventfd_write(job_done.number(), 1);
      lock.lock();
    }
    lock.unlock();
    link.close();
    lock.lock();
    has_ended = true;
    changed.notify_all();
  }

  void end() {
    const std::scoped_lock lock(mutex);
    is_ending = true;
    changed.notify_all();
  }

  bool wait_for_end(Duration longest) {
    std::unique_lock lock(mutex);
    return changed.wait_for(lock, longest, [&] { return has_ended; });
  }

  Link link;
  os::Descriptor job_done{eventfd(0, EFD_CLOEXEC)};
  std::mutex mutex;
  std::condition_variable changed;
  std::function<void(Link&)> job;
  bool is_ending = false;
  bool has_ended = false;
};

Worker::Worker(std::function<bool()> is_alive) : shared_(std::make_shared<Shared>()), is_alive_(std::move(is_alive)) {
  if (shared_->job_done.number() < 0) throw ConnectionFailure("too many files are open for another connection");
  std::thread([shared = shared_] { shared->serve(); }).detach();
}

Worker::~Worker() {
  shared_->end();
  if (!is_abandoned_) shared_->wait_for_end(patience_with_driver);
}

void Worker::run_and_wait(const CallLimits& limits, std::function<void(Link&)> job) {
  if (is_broken_) throw ConnectionFailure("the connection to the database is closed");
  if (limits.stop.stop_requested()) throw Stopped();
  {
    const std::scoped_lock lock(shared_->mutex);
    shared_->job = std::move(job);
  }
  shared_->changed.notify_all();
  try {
    ServerWait(limits, is_alive_).wait(shared_->job_done.number(), POLLIN);
  } catch (const Exception&) {
    cancel_job();
    throw;
  }
  eventfd_t count = 0;
  eventfd_read(shared_->job_done.number(), &count);
}

void Worker::cancel_job() {
  is_broken_ = is_abandoned_ = true;
  shared_->end();
  // SQLCancel() may block as well, and has no effect before the statement has started.
  std::thread([shared = shared_] {
    constexpr int tries = 4;
    for (int tried = 0; tried < tries; ++tried) {
      shared->link.cancel();
      if (shared->wait_for_end(patience_with_driver / tries)) return;
    }
  }).detach();
  shared_->wait_for_end(patience_with_driver);
}

void Worker::clean_up(const std::function<void(Link&)>& job) noexcept {
  try {
    run({{}, clean_up_timeout}, job);
  } catch (const std::exception&) {
    is_broken_ = true;
  }
}

}  // namespace sluice::sql_module::odbc
