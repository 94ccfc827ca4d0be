#include <algorithm>
#include <chrono>
#include <utility>

#include <sluice/flows/modules/script/session/worker_task.hpp>

namespace sluice::script_module {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t all_inputs = std::numeric_limits<std::size_t>::max();
constexpr std::size_t least_inputs = 64;

constexpr std::chrono::milliseconds run_time = 250ms;
/// A new worker is slow at first, and should still get as far as the one that crashed.
constexpr std::chrono::milliseconds search_time = 10s;

/// Workers that were killed from outside, one after another and with nothing settled in between. After the first
/// number, a worker gets no other channel. After the second, the input that it has taken is at fault.
constexpr std::size_t kills_until_alone = 3;
constexpr std::size_t kills_until_blame = 8;

}  // namespace

/// One call of trigger(). It takes several attempts, each in a new worker, if workers end without saying why.
class WorkerTask::Run {
 public:
  Run(WorkerTask& task, TriggerRun& run, Step& step)
      : task_(task),
        channel_(task.channel_),
        run_(run),
        step_(step),
        ledger_(run, channel_ ? channel_->held() : std::span<const InputId>()) {}

  void finish() {
    while (!attempt()) {
      if (step_.stop_token().stop_requested()) throw Stopped();
      if (ledger_.waiting_count() == 0 || step_.room() == 0) return;
    }
  }

 private:
  enum class End { crashed, killed, other_channel };

  /// Returns false if another is needed.
  bool attempt() {
    try {
      exchange();
      return true;
    } catch (const WorkerEnded& ended) {
      const bool is_other = ended.cause() == WorkerEnded::Cause::other_channel;
      return judge(is_other ? End::other_channel : ended.was_killed() ? End::killed : End::crashed, ended.what());
    } catch (const ProtocolError& error) {
      if (channel_) channel_->channel().kill();
      return judge(End::crashed, error.what());
    } catch (...) {
      close();
      throw;
    }
  }

  void exchange() {
    if (!channel_) {
      const WorkerCode& code = task_.code_;
      channel_ = std::make_unique<RunChannel>(code.component, code.relationships, task_.number_, sharing_, step_);
    }
    const bool is_paced = run_.max_triggers() == 1;
    const std::optional<RunChannel::Failure> failure =
        channel_->run(run_, step_, ledger_, task_.state_,
                      {.max_inputs = is_paced || is_searching_ ? all_inputs : task_.max_inputs_,
                       .time = sharing_ == Sharing::alone ? search_time : run_time,
                       .reports_taken = is_searching_});
    if (failure) {
      close();
      return blame(failure->inputs, failure->message, failure->cause == RunChannel::Failure::Cause::dying);
    }

    channel_->channel().log_output(step_);
    if (const std::size_t settled = ledger_.settled_count(); !run_.offered().empty()) {
      const bool took_few = settled > 0 && settled < run_.offered().size();
      task_.max_inputs_ = took_few ? std::max(least_inputs, 4 * settled) : all_inputs;
    }
    // The next run goes back to the JVM that all share.
    const bool is_jvm = task_.code_.component.worker().kind() == WorkerKind::jvm;
    if (is_jvm && channel_->sharing() == Sharing::alone && channel_->is_idle()) channel_.reset();
  }

  /// The worker's open sessions are lost with the channel.
  void close() {
    run_.roll_back();
    run_.hold({}, false);
    step_.content().discard();
    if (const std::unique_ptr<RunChannel> closed = std::move(channel_)) {
      closed->channel().abandon();
      closed->channel().log_output(step_);
    }
  }

  /// For a worker that has ended without `dying`. Returns whether the run is over.
  bool judge(End end, const std::string& message) {
    const std::vector<InputId> suspects = ledger_.taken();
    close();
    ledger_.forget_worker();
    if (run_.offered().empty()) {
      if (end != End::other_channel) run_.fault({}, message);
      return true;
    }

    const bool has_progressed = std::exchange(settled_before_, ledger_.settled_count()) != ledger_.settled_count();
    if (has_progressed) kills_ = 0;
    if (end != End::crashed) ++kills_;
    const bool is_proven = end == End::crashed ? has_crashed_ : kills_ >= kills_until_blame;
    if (is_proven && (!suspects.empty() || !has_progressed)) {
      blame(suspects, message, true);
      return true;
    }

    step_.log(end == End::other_channel ? LogLevel::info : LogLevel::warn, message + "; a new one takes over");
    // In a scheduled turn the code has had its one trigger.
    if (has_progressed && run_.max_triggers() == 1) return true;
    is_searching_ = true;
    has_crashed_ = has_crashed_ || end == End::crashed;
    if (has_crashed_ || kills_ >= kills_until_alone) sharing_ = Sharing::alone;
    return false;
  }

  /// One input fails, if it is certain. Several are each tried again alone. With none, it is an outage.
  void blame(std::vector<InputId> inputs, const std::string& message, bool is_certain) {
    std::erase_if(inputs, [&](InputId id) { return !ledger_.is_unsettled(id); });
    if (!is_certain || inputs.size() != 1) return run_.fault(inputs, message);
    run_.take(inputs.front(), {.kind = Destination::Kind::failed, .reason = message});
    run_.commit();
  }

  WorkerTask& task_;
  std::unique_ptr<RunChannel>& channel_;
  TriggerRun& run_;
  Step& step_;
  InputLedger ledger_;

  // What the earlier attempts have shown.
  bool is_searching_ = false;
  Sharing sharing_ = Sharing::shared;
  bool has_crashed_ = false;
  std::size_t kills_ = 0;
  std::size_t settled_before_ = 0;
};

void WorkerTask::trigger(TriggerRun& run, Step& step) {
  if (channel_ && channel_->channel().has_ended()) {
    std::exchange(channel_, nullptr)->channel().log_output(step);
    run.hold({}, false);
  }
  if (!channel_ && run.max_triggers() == 0) return run.hold({}, false);
  state_.load(step);
  Run(*this, run, step).finish();
}

}  // namespace sluice::script_module
