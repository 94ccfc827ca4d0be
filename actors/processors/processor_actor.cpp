#include <algorithm>

#include <spdlog/logger.h>

#include <sluice/actors/processors/processor_actor.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/model/redactor.hpp>

namespace sluice::processors {
namespace {

using std::chrono::milliseconds;

/// Bounds the mailboxes of the committer and the signal store.
constexpr std::size_t max_unaccepted = 4;

/// A longer run would keep its output from the next processor, and its thread from the other actors.
constexpr Duration time_slice = milliseconds(50);

constexpr Duration first_back_off = milliseconds(100);
constexpr Duration longest_back_off = std::chrono::seconds(10);
constexpr std::size_t patient_outages = 3;

constexpr Duration time_of_doubt = milliseconds(100);

constexpr Duration shortest_recorded_every = std::chrono::seconds(2);
constexpr Duration shortest_recorded_idle_every = std::chrono::minutes(1);

}  // namespace

ProcessorActor::ProcessorActor(runtime::Runtime& runtime, std::size_t node, std::unique_ptr<Processor> processor)
    : runtime_(runtime),
      index_(node),
      node_(runtime.flow.nodes[node]),
      logger_(runtime.bulletin_log.logger_for(node_.name, node_.log_level)),
      processor_(std::move(processor)),
      profile_(session::profile_of(*processor_)),
      mailbox_(runtime.actors, host::Thread::pooled),
      outputs_(std::in_place, runtime, node, *logger_, loops_),
      self_(*this, mailbox_),
      own_state_(runtime.store, store::state_prefix(node_.name, node_.setup.spec().type)),
      state_(profile_.shares_state ? runtime.shared_state : own_state_),
      led_term_(runtime.membership != nullptr && runtime.topology.processors[node].has_cluster_state
                    ? runtime.membership->led_term()
                    : Term{}),
      is_running_(!node_.disabled),
      on_engine_stop_(runtime.stop.get_token(), [this] { interrupt(); }) {}

void ProcessorActor::interrupt() {
  const std::lock_guard lock(stop_mutex_);
  stop_.request_stop();
}

void ProcessorActor::renew_stop() {
  const std::lock_guard lock(stop_mutex_);
  if (stop_.stop_requested() && !runtime_.is_pausing_or_stopping()) stop_ = {};
}

void ProcessorActor::describe(ProcessorStatistics& statistics) {
  statistics.is_down = is_down_;
  statistics.troubles = troubles_.causes();
  if (auto loop = loops_.trouble(runtime_.environment.now())) statistics.troubles.push_back(*std::move(loop));
  statistics.tasks_at_work = tasks_at_work_;
  if (statistics.tasks_at_work > 0) statistics.at_work_since = at_work_since_.load();
}

void ProcessorActor::rebind(std::size_t node) {
  index_ = node;
  outputs_.emplace(runtime_, node, *logger_, loops_);
  runtime_.bulletin_log.set_level(*logger_, runtime_.flow.nodes[node].log_level);
  runtime_.metrics.set_outage(node, outage_);
  is_reported_down_ = false;
}

void ProcessorActor::note_tasks(std::size_t count, std::optional<TimePoint> since) {
  if (since) at_work_since_ = *since;
  tasks_at_work_ = count;
  mind_tasks();
}

void ProcessorActor::mind_tasks() {
  at_work_ = tasks_at_work_ > 0 && !sits_out_pause() ? host::ActivityCounter::Token(runtime_.actors.activity())
                                                     : host::ActivityCounter::Token();
}

void ProcessorActor::catch_up() {
  mind_tasks();
  for (const auto& call : std::exchange(put_off_, {})) call();
}

void ProcessorActor::on(host::Start) {
  if (!std::exchange(is_started_, true)) rest(until_first_turn());
  renew_stop();
  report_health();
  catch_up();
  work();
}

void ProcessorActor::on(host::Stop) {
  awaited_ = {};
  catch_up();
}

void ProcessorActor::on(RunOnce) {
  has_one_turn_ = true;
  not_before_ = {};
  work();
}

void ProcessorActor::on(Terminate) {
  renew_stop();
  on(SetRunning{false});
}

void ProcessorActor::on(Credit credit) {
  outputs_->credit(credit.connection, credit.load);
  work();
}

void ProcessorActor::on(SetRunning request) {
  is_running_ = request.running;
  has_one_turn_ = false;
  awaited_ = {};
  work();
}

void ProcessorActor::on(const OpenPaths& detours) {
  outputs_->set_open_paths(*detours.has_open_path);
  work();
}

void ProcessorActor::on(host::Accepted) {
  --unaccepted_;
  work();
}

void ProcessorActor::on(host::Due) {
  has_timer_ = false;
  awaited_ = {};
  if (follows_cron()) {
    const bool is_clock_set_back = not_before_ - schedule_time() > last_rest_;
    if (is_clock_set_back) rest(is_in_outage() ? last_rest_ : until_next_turn());
  } else if (is_last_timer_) {
    // After the time of day was set back, the engine's clock is a little behind the timer's.
    not_before_ = {};
  }
  work();
}

void ProcessorActor::on(Wake) { work(); }

void ProcessorActor::on(RecheckPrimary) {
  is_in_doubt_ = false;
  work();
}

bool ProcessorActor::is_leaving() const { return runtime_.membership != nullptr && runtime_.membership->is_leaving(); }

bool ProcessorActor::may_begin() {
  const runtime::ClusterRole* membership = runtime_.membership;
  if (membership == nullptr || !node_.primary_only || is_leaving()) return !is_leaving();
  const Term term = membership->led_term();
  if (term.number == 0) return false;
  if (membership->holds_lease(term)) return true;
  // No message comes if the doubt passes.
  if (!std::exchange(is_in_doubt_, true)) self_.send_after(time_of_doubt, RecheckPrimary{});
  return false;
}

bool ProcessorActor::may_run() const { return is_on() && unaccepted_ < max_unaccepted; }

bool ProcessorActor::is_time(bool is_awaited) {
  if (not_before_ == TimePoint{}) return true;
  const Duration left = not_before_ - schedule_time();
  if (left <= Duration::zero()) return true;
  if (is_awaited && !has_given_up()) awaited_ = host::ActivityCounter::Token(runtime_.actors.activity());
  if (!std::exchange(has_timer_, true)) {
    is_last_timer_ = left <= host::Mailbox::longest_timer;
    self_.send_after(left, host::Due{});
  }
  return false;
}

TimePoint ProcessorActor::schedule_time() const {
  return follows_cron() ? runtime_.environment.time_of_day() : runtime_.environment.now();
}

void ProcessorActor::rest(Duration duration) {
  last_rest_ = duration;
  not_before_ = duration > Duration::zero() ? schedule_time() + duration : TimePoint{};
  is_last_timer_ = false;
}

Duration ProcessorActor::until_next_turn() const {
  if (!follows_cron()) return node_.every.value_or(Duration{});
  const TimePoint now = runtime_.environment.time_of_day();
  return node_.next_turn(now) - now;
}

Duration ProcessorActor::until_first_turn() const {
  if (follows_cron()) return until_next_turn();
  if (!node_.every || runtime_.sources != Sources::run) return {};
  const std::optional<TimePoint> last = store::read_last_scheduled_run(runtime_.store, node_.name);
  if (!last) return {};
  return *node_.every - std::clamp(runtime_.environment.time_of_day() - *last, Duration::zero(), *node_.every);
}

void ProcessorActor::record_turn(transactions::Transaction& transaction, bool has_worked) const {
  const Duration shortest = has_worked ? shortest_recorded_every : shortest_recorded_idle_every;
  if (runtime_.sources != Sources::run || node_.every.value_or(Duration{}) < shortest) return;
  store::write_last_scheduled_run(transaction.tables.emplace_back().changes, node_.name,
                                  runtime_.environment.time_of_day());
}

void ProcessorActor::back_off(const std::string& outage) {
  const std::string shown = runtime_.flow.redactor ? runtime_.flow.redactor->message(outage) : outage;
  if (shown != outage_) {
    logger_->error("{}: cannot work, and will keep trying: {}", node_.name, printable(shown));
    set_outage(shown);
  }
  rest(std::min(first_back_off * (1U << std::min<std::size_t>(outages_++, 10)), longest_back_off));
  report_health();
}

void ProcessorActor::recover() {
  if (std::exchange(outages_, 0) == 0) return;
  report_health();
  logger_->info("{}: works again", node_.name);
  set_outage({});
}

void ProcessorActor::set_stuck(bool is_stuck) {
  is_stuck_ = is_stuck;
  report_health();
}

void ProcessorActor::report_health() {
  is_down_ = has_given_up();
  const bool is_down = is_stuck_ || is_down_;
  if (std::exchange(is_reported_down_, is_down) != is_down) runtime_.report_health(index_, is_down);
}

void ProcessorActor::set_outage(std::string reason) {
  outage_ = std::move(reason);
  runtime_.metrics.set_outage(index_, outage_);
  transactions::Transaction transaction;
  store::write_outage(transaction.tables.emplace_back().changes, node_.name, outage_);
  submit(std::move(transaction));
}

bool ProcessorActor::has_given_up() const { return outages_ > patient_outages; }

session::StepContext ProcessorActor::context(ContentWriter& content, const Load& room) {
  return runtime_.with_cluster_identity({.processor = node_.name,
                                         .relationships = node_.setup.relationships(),
                                         .environment = runtime_.environment,
                                         .content = content,
                                         .state = profile_.keeps_state ? &state_ : nullptr,
                                         .logger = *logger_,
                                         .stop = stop_.get_token(),
                                         .room = room,
                                         .memory_bytes = runtime_.budget.batch_bytes,
                                         .time_slice = time_slice,
                                         .single_pass = runtime_.sources == Sources::single_pass,
                                         .follows_splits = runtime_.follows_splits[index_],
                                         .executor = runtime_.executor.if_any(),
                                         .troubles = &troubles_,
                                         .redactor = runtime_.flow.redactor});
}

void ProcessorActor::while_blocking(const std::function<void()>& call) {
  runtime_.blocking_tasks.acquire();
  ++blocking_calls_;
  const std::unique_ptr<ProcessorActor, void (*)(ProcessorActor*)> release(this, [](ProcessorActor* it) {
    --it->blocking_calls_;
    it->runtime_.blocking_tasks.release();
  });
  call();
}

/// See SignalRouter.
void ProcessorActor::withhold(transactions::Transaction& transaction) const {
  std::vector<Batch>& sent = transaction.outcome.sent;
  for (std::size_t way = 0; way < sent.size(); ++way) {
    Batch free;
    for (const Siblings& group : sent[way].groups()) {
      const bool is_free = runtime_.membership_record->owns_signals_of(group.traits->term);
      if (!is_free) transaction.cluster.withheld.resize(sent.size());
      (is_free ? free : transaction.cluster.withheld[way]).append(group);
    }
    sent[way] = std::move(free);
  }
}

void ProcessorActor::publish(transactions::Transaction transaction, const host::Worker* worker) {
  if (runtime_.membership_record && !transaction.outcome.signal_updates.empty()) withhold(transaction);
  outputs_->dispatch(transaction);
  if (!transaction.outcome.after_commit.empty()) {
    if (worker == nullptr) throw Error("{}: only a source or a sink may act after the commit", node_.name);
    transaction.on_committed = [this, worker, actions = std::move(transaction.outcome.after_commit),
                                then = std::move(transaction.on_committed)]() mutable {
      worker->address().send([this, actions = std::move(actions)] {
        for (const auto& action : actions) {
          try {
            action();
          } catch (const Exception& error) {
            logger_->warn("{}: {}", node_.name, printable(error.what()));
          }
        }
      });
      if (then) then();
    };
  }
  if (profile_.keeps_state) {
    store::StagedChanges staged = state_.take_changes();
    if (staged.committed && led_term_.number != 0) {
      transaction.cluster.primary_state = {led_term_, std::nullopt, transactions::state_changes_of(staged.changes)};
    }
    if (staged.committed) transaction.tables.push_back(std::move(staged));
  }
  const session::Outcome& outcome = transaction.outcome;
  if (transaction.progress.empty() && std::ranges::all_of(outcome.sent, &Batch::empty) && outcome.failures.empty() &&
      outcome.origins.empty() && outcome.signal_updates.empty() && transaction.tables.empty() &&
      !transaction.on_committed) {
    runtime_.metrics.count_work(index_, transaction.busy);
    return self_.send(Wake{});
  }
  transaction.node = index_;
  submit(std::move(transaction));
}

void ProcessorActor::submit(transactions::Transaction transaction) {
  transaction.on_accepted = [self = self_] { self.send(host::Accepted{}); };
  ++unaccepted_;
  runtime_.submit(std::move(transaction), profile_.uses_signals);
}

}  // namespace sluice::processors
