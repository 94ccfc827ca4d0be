#include <algorithm>
#include <chrono>
#include <deque>
#include <limits>
#include <optional>
#include <utility>

#include <sluice/flows/modules/script/session/worker_source.hpp>
#include <sluice/flows/sdk/counters.hpp>

namespace sluice::script_module {
namespace {

using namespace std::chrono_literals;

constexpr Duration first_idle_pause = 10ms;
constexpr Duration longest_idle_pause = 160ms;
constexpr Duration yield_pause = 1s;

constexpr const char* trouble_subject = "code";

/// Sends the flowfiles of each session through a source's step.
class SourceRun final : public TriggerRun {
 public:
  struct Result {
    bool has_committed = false;
    bool has_sent = false;
    bool holds_content = false;
    bool awaits_sync = false;
    bool has_yielded = false;
    std::optional<std::string> outage;
    /// A session was sent only in part, so the poll must be undone.
    bool is_broken = false;
  };

  SourceRun(Step& step, std::optional<Relationship> failure, std::uint32_t max_triggers)
      : step_(step), failure_(failure), max_triggers_(max_triggers) {}

  Result& result() { return result_; }

  const Batch& offered() const override { return no_inputs_; }
  InputId first_input() const override { return 0; }
  const FlowFile& input(InputId /*id*/) override { refuse_input(); }
  std::string_view read(InputId /*id*/) override { refuse_input(); }
  FlowFile& take(InputId /*id*/, const Destination& /*destination*/) override { refuse_input(); }
  bool is_drained() const override { return true; }
  std::uint32_t max_triggers() const override { return max_triggers_; }
  bool triggers_without_input() const override { return max_triggers_ > 0; }
  bool follows_sync() const override { return max_triggers_ == 0; }

  FlowFile& create(std::span<const InputId> parents, const Destination& destination) override {
    using Kind = Destination::Kind;
    if (!parents.empty() || destination.kind == Kind::requeued || destination.kind == Kind::rolled_back) refuse_input();
    Output output{.flowfile = step_.create(), .is_penalized = destination.is_penalized};
    if (destination.kind == Kind::relationship) output.relationship = destination.relationship;
    if (destination.kind == Kind::failed) {
      if (!failure_) throw Error(std::string(destination.reason));
      output.relationship = failure_;
      output.reason = destination.reason;
    }
    return session_.emplace_back(std::move(output)).flowfile;
  }

  void commit() override {
    const bool was_broken = std::exchange(result_.is_broken, true);
    for (const auto& [flowfile, relationship, is_penalized, reason] : session_) {
      if (!relationship) continue;
      reason ? step_.send_failed(flowfile, *relationship, *reason) : step_.send(flowfile, *relationship);
      if (is_penalized) step_.penalize(*relationship);
      result_.has_sent = true;
    }
    session_.clear();
    result_.is_broken = was_broken;
    result_.has_committed = true;
  }

  void roll_back() override { session_.clear(); }

  void fault(std::span<const InputId> /*inputs*/, std::string reason) override {
    roll_back();
    result_.outage = std::move(reason);
  }

  void add_to_counter(std::string_view name, std::int64_t amount) override {
    add_to_own_counter(step_.state(), name, amount, step_.task());
  }

  void hold(std::span<const InputId> inputs, bool has_content) override {
    if (!inputs.empty()) refuse_input();
    result_.holds_content = has_content;
  }

  void await_sync() override { result_.awaits_sync = true; }
  void yield() override { result_.has_yielded = true; }

 private:
  struct Output {
    FlowFile flowfile;
    std::optional<Relationship> relationship;  ///< none if it is removed
    bool is_penalized = false;
    std::optional<std::string> reason;  ///< if it has failed
  };

  [[noreturn]] static void refuse_input() { throw Error("the code has named an input, and the processor has none"); }

  Step& step_;
  const std::optional<Relationship> failure_;
  const std::uint32_t max_triggers_;
  const Batch no_inputs_;
  std::deque<Output> session_;
  Result result_;
};

class WorkerSource final : public Source {
 public:
  explicit WorkerSource(WorkerCode code) : code_(std::move(code)) {
    const std::vector<std::string>& names = code_.relationships;
    if (const auto found = std::ranges::find(names, "failure"); found != names.end())
      failure_ = Relationship{static_cast<std::uint32_t>(found - names.begin())};
  }

  void check(Environment& /*environment*/) const override { code_.component.require_worker(); }
  bool survives_errors() const override { return true; }
  bool runs_in_parallel() const override { return !code_.has_state; }
  /// Provenance says that a flowfile was received only if the code gives a transit URI.
  bool generates() const override { return true; }

  Next poll(Step& step) override {
    if (outage_ && !after_sync_) throw Outage(*std::exchange(outage_, std::nullopt));
    std::optional<Next> next = std::exchange(after_sync_, std::nullopt);
    const bool is_one_trigger = step.is_paced() || step.single_pass();
    SourceRun run(step, failure_, next ? 0 : is_one_trigger ? 1 : std::numeric_limits<std::uint32_t>::max());
    trigger(run, step);

    const SourceRun::Result& result = run.result();
    if (result.has_sent) idle_pause_ = {};
    if (!next) next = is_one_trigger ? Next{Next::When::drained} : next_without_schedule(result.has_sent);
    if (result.has_yielded) next->delay = yield_pause;
    // Code that has had an effect in its one trigger is not triggered again before its next turn.
    if (is_one_trigger && outage_) {
      step.report_trouble(trouble_subject, *std::exchange(outage_, std::nullopt));
    } else if (!run.follows_sync()) {
      step.clear_trouble(trouble_subject);
    }
    if (!result.awaits_sync) return *next;
    after_sync_ = next;
    return {Next::When::committed};
  }

  void stop() override {
    task_.reset();
    content_holds_.clear();
  }

 private:
  /// An outage undoes the whole poll. So if the poll has done something, the outage waits in `outage_` for the next.
  void trigger(SourceRun& run, Step& step) {
    if (!task_) task_.emplace(code_, step.task());
    SourceRun::Result& result = run.result();
    try {
      task_->trigger(run, step);
    } catch (const Stopped&) {
      if (!result.has_committed || result.is_broken) throw;
    } catch (const Outage& outage) {
      result.outage = outage.what();
    }
    const bool has_effect = result.has_committed || result.holds_content || result.awaits_sync;
    if (result.outage && (!has_effect || result.is_broken)) throw Outage(*result.outage);

    step.on_abort([this] { task_->abandon(); });
    task_->finish(step);
    hold_content(result.holds_content, step);
    if (result.outage) outage_ = std::move(result.outage);
  }

  void hold_content(bool is_needed, Step& step) {
    if (is_needed) {
      // The engine gives the source another writer after each outage.
      std::shared_ptr<const void> hold = step.content().hold();
      if (content_holds_.empty() || content_holds_.back() != hold) content_holds_.push_back(std::move(hold));
    } else if (!content_holds_.empty()) {
      step.after_commit([holds = std::exchange(content_holds_, {})] {});
    }
  }

  Next next_without_schedule(bool has_sent) {
    if (has_sent) return {Next::When::continuing};
    idle_pause_ = std::clamp(2 * idle_pause_, first_idle_pause, longest_idle_pause);
    return {Next::When::drained, idle_pause_};
  }

  const WorkerCode code_;
  std::optional<Relationship> failure_;
  std::optional<WorkerTask> task_;
  std::vector<std::shared_ptr<const void>> content_holds_;  ///< for sessions that outlive a poll
  std::optional<Next> after_sync_;                          ///< what follows the poll that comes after a sync
  std::optional<std::string> outage_;
  Duration idle_pause_{};
};

}  // namespace

std::unique_ptr<Source> make_worker_source(WorkerCode code) { return std::make_unique<WorkerSource>(std::move(code)); }

}  // namespace sluice::script_module
