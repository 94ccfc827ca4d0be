#include <algorithm>
#include <map>
#include <mutex>
#include <utility>

#include <sluice/flows/modules/script/host/launch.hpp>
#include <sluice/flows/modules/script/host/worker.hpp>
#include <sluice/flows/modules/script/host/worker_process.hpp>

namespace sluice::script_module {
namespace {

using namespace std::chrono_literals;

/// Long enough to last from one flow to the next, as from a validation to its run or between two tests.
constexpr Duration jvm_linger = 15s;

}  // namespace

/// The JVM for one value of the settings. Thread-safe.
class SharedJvm {
 public:
  /// It is in use until the result, and all its copies, have gone.
  static std::shared_ptr<SharedJvm> use(const WorkerSettings& settings) {
    static std::mutex mutex;
    static std::map<std::string, std::shared_ptr<SharedJvm>> all;
    const std::scoped_lock lock(mutex);
    std::erase_if(all, [](const auto& entry) { return entry.second->is_finished(); });
    std::shared_ptr<SharedJvm>& jvm = all[settings.fingerprint()];
    if (!jvm) jvm = std::make_shared<SharedJvm>();
    jvm->count_users(1);
    return {jvm.get(), [jvm](SharedJvm* /*same*/) { jvm->count_users(-1); }};
  }

  /// It may not be ready yet. After a failed start it is the failed process, until the back-off has passed.
  std::shared_ptr<WorkerProcess> process(const WorkerSettings& settings) {
    const std::scoped_lock lock(mutex_);
    if (process_ && !process_->has_ended()) return process_;
    const auto failed_at = process_ ? process_->failed_start() : std::nullopt;
    if (failed_at && WorkerProcess::Clock::now() < *failed_at + backoff_) return process_;
    backoff_ = failed_at ? std::min<Duration>(backoff_ * 2, 10s) : first_backoff;
    return process_ = std::make_shared<WorkerProcess>(WorkerKind::jvm, settings);
  }

 private:
  static constexpr Duration first_backoff = 250ms;

  void count_users(int change) {
    const std::scoped_lock lock(mutex_);
    users_ += change;
    if (process_) process_->kill_after(users_ == 0 ? jvm_linger : Duration::zero());
  }

  bool is_finished() {
    const std::scoped_lock lock(mutex_);
    return users_ == 0 && (!process_ || process_->has_ended());
  }

  std::mutex mutex_;
  int users_ = 0;
  std::shared_ptr<WorkerProcess> process_;
  Duration backoff_ = first_backoff;
};

Worker::Worker(WorkerKind kind, std::shared_ptr<const WorkerSettings> settings)
    : kind_(kind),
      settings_(std::move(settings)),
      jvm_(kind == WorkerKind::jvm ? SharedJvm::use(*settings_) : nullptr) {}

std::optional<std::string> Worker::why_unavailable() const {
  try {
    find_interpreter(kind_, *settings_);
    return std::nullopt;
  } catch (const Error& error) {
    return error.what();
  }
}

std::shared_ptr<WorkerProcess> Worker::process(Sharing sharing, const std::stop_token& stop) const {
  auto process = jvm_ && sharing == Sharing::shared ? jvm_->process(*settings_)
                                                    : std::make_shared<WorkerProcess>(kind_, *settings_);
  process->wait_until_ready(stop);
  return process;
}

}  // namespace sluice::script_module
