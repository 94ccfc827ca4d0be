#pragma once

// A thread that makes the calls of one ODBC connection.
//
// SQLCancel() does not interrupt a login or a commit, nor anything once the server is silent. So the caller does not
// call the driver itself, but waits for this thread. After a stop or a timeout it has the statement cancelled, and
// leaves the thread to close the connection whenever the driver returns.

#include <functional>
#include <future>
#include <memory>
#include <type_traits>

#include <sluice/flows/modules/sql/odbc/link.hpp>

namespace sluice::sql_module::odbc {

class Worker {
 public:
  /// `is_alive` is for ServerWait, and may be empty.
  explicit Worker(std::function<bool()> is_alive);
  ~Worker();
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  /// Returns or throws what `job` does with the Link. The job must own all that it uses.
  template <class Job>
  auto run(const CallLimits& limits, Job job) {
    const auto task = std::make_shared<std::packaged_task<std::invoke_result_t<Job, Link&>(Link&)>>(std::move(job));
    auto outcome = task->get_future();
    run_and_wait(limits, [task](Link& link) { (*task)(link); });
    try {
      return outcome.get();
    } catch (const ConnectionFailure&) {
      is_broken_ = true;
      throw;
    }
  }

  /// Runs a job even after a stop, and does not wait long. If it fails, the connection is broken.
  void clean_up(const std::function<void(Link&)>& job) noexcept;

  bool is_broken() const { return is_broken_; }

 private:
  struct Shared;

  void run_and_wait(const CallLimits& limits, std::function<void(Link&)> job);
  void cancel_job();

  std::shared_ptr<Shared> shared_;
  std::function<bool()> is_alive_;
  bool is_broken_ = false;
  bool is_abandoned_ = false;
};

}  // namespace sluice::sql_module::odbc
