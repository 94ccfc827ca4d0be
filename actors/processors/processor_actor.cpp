// The part of ProcessorActor that handles messages, the schedule and outages.

#include <algorithm>

#include <spdlog/logger.h>

#include <sluice/actors/processors/processor_actor.hpp>
#include <sluice/flows/base/assert.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/model/redactor.hpp>
#include <sluice/storage/store/sink_keys.hpp>

namespace sluice::processors {
namespace {

using std::chrono::milliseconds;

/// Bounds the mailboxes of the committer and the signal store.
constexpr std::size_t max_unaccepted = 4;

constexpr Duration first_back_off = milliseconds(100);
constexpr Duration longest_back_off = std::chrono::seconds(10);
/// After more outages than this in a row, the processor counts as down.
constexpr std::size_t outages_until_down = 3;

/// Each try may take long to fail, as with a silent server. So it also shows as down once they have gone on for this
/// long.
constexpr Duration long_outage = std::chrono::seconds(1);

constexpr Duration primary_recheck_interval = milliseconds(100);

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
      outputs_(std::in_place, runtime, node, profile_, *logger_, loops_),
      self_(*this, mailbox_),
      own_state_(runtime.store, profile_.is_sink && profile_.gathers
                                    ? store::groups_prefix(node_.name)
                                    : store::state_prefix(node_.name, node_.setup.spec().type)),
      state_(profile_.shares_state ? static_cast<Table&>(runtime.shared_state) : own_state_),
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
  std::vector<session::TroubleCause> causes = troubles_.list();
  if (auto loop = loops_.trouble(runtime_.environment.now())) causes.push_back(*std::move(loop));
  for (session::TroubleCause& cause : causes) {
    statistics.troubles.push_back(std::move(cause.text));
    statistics.public_troubles.push_back(std::move(cause.public_part));
  }
  statistics.lags = input_metrics_->lags();
  statistics.dropped_messages = input_metrics_->dropped();
  statistics.tasks_at_work = tasks_at_work_;
  if (statistics.tasks_at_work > 0) statistics.at_work_since = at_work_since_.load();
}

void ProcessorActor::rebind(std::size_t node) {
  index_ = node;
  outputs_.emplace(runtime_, node, profile_, *logger_, loops_);
  runtime_.bulletin_log.set_level(*logger_, runtime_.flow.nodes[node].log_level);
  runtime_.metrics.set_outage(node, outage_);
  is_reported_down_ = false;
}

void ProcessorActor::note_tasks(std::size_t count, std::optional<TimePoint> since, std::size_t awaiting_input) {
  if (since) at_work_since_ = *since;
  tasks_at_work_ = count;
  tasks_awaiting_input_ = awaiting_input;
  update_activity();
}

void ProcessorActor::update_activity() {
  const bool is_busy = tasks_at_work_ > (is_enabled() ? tasks_awaiting_input_ : 0);
  at_work_ = is_busy && !must_defer_results() ? host::ActivityCounter::Token(runtime_.actors.activity())
                                              : host::ActivityCounter::Token();
}

void ProcessorActor::run_deferred() {
  update_activity();
  for (const auto& call : std::exchange(deferred_, {})) call();
}

void ProcessorActor::on(host::Start) {
  if (!std::exchange(is_started_, true)) {
    const Duration delay = until_first_scheduled_run();
    for (std::size_t task = 0; task < schedules_.size(); ++task) delay_next_run(delay, task);
  }
  renew_stop();
  report_health();
  run_deferred();
  work();
}

void ProcessorActor::await_no_timer() {
  for (Schedule& schedule : schedules_) schedule.awaited = {};
}

void ProcessorActor::on(host::Stop) {
  await_no_timer();
  run_deferred();
}

void ProcessorActor::on(RunOnce) {
  is_running_once_ = true;
  schedules_.front().not_before = {};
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
  is_running_once_ = false;
  await_no_timer();
  update_activity();
  work();
}

void ProcessorActor::on(const OpenPaths& paths) {
  outputs_->set_open_paths(*paths.has_open_path);
  work();
}

void ProcessorActor::on(host::Accepted) {
  SLUICE_ASSERT(unaccepted_ > 0);
  --unaccepted_;
  work();
}

void ProcessorActor::on(ScheduleDue due) {
  Schedule& schedule = schedules_[due.task];
  schedule.has_timer = false;
  schedule.awaited = {};
  if (follows_cron()) {
    const bool is_clock_set_back = schedule.not_before - schedule_time() > schedule.last_delay;
    if (is_clock_set_back) {
      delay_next_run(is_in_outage(due.task) ? schedule.last_delay : until_next_scheduled_run(), due.task);
    }
  } else if (schedule.is_last_timer) {
    // After the time of day was set back, the engine's clock is a little behind the timer's.
    schedule.not_before = {};
  }
  work();
}

void ProcessorActor::on(Wake) { work(); }

void ProcessorActor::on(RecheckPrimary) {
  has_primary_recheck_ = false;
  work();
}

bool ProcessorActor::is_draining() const { return runtime_.membership != nullptr && runtime_.membership->is_leaving(); }

bool ProcessorActor::may_begin() {
  const runtime::ClusterRole* membership = runtime_.membership;
  if (membership == nullptr || !node_.primary_only || is_draining()) return !is_draining();
  const Term term = membership->led_term();
  if (term.number == 0) return false;
  if (membership->holds_lease(term)) return true;
  // No message says when the primary's lease is renewed, so ask again later.
  if (!std::exchange(has_primary_recheck_, true)) self_.send_after(primary_recheck_interval, RecheckPrimary{});
  return false;
}

bool ProcessorActor::may_run() const { return is_active() && unaccepted_ < max_unaccepted; }

bool ProcessorActor::is_due(bool is_awaited, std::size_t task) {
  Schedule& schedule = schedules_[task];
  if (schedule.not_before == TimePoint{}) return true;
  const Duration left = schedule.not_before - schedule_time();
  if (left <= Duration::zero()) return true;
  if (is_awaited && !schedule.has_given_up())
    schedule.awaited = host::ActivityCounter::Token(runtime_.actors.activity());
  if (!std::exchange(schedule.has_timer, true)) {
    schedule.is_last_timer = left <= host::Mailbox::longest_timer;
    self_.send_after(left, ScheduleDue{task});
  }
  return false;
}

TimePoint ProcessorActor::schedule_time() const {
  return follows_cron() ? runtime_.environment.time_of_day() : runtime_.environment.now();
}

void ProcessorActor::delay_next_run(Duration duration, std::size_t task) {
  Schedule& schedule = schedules_[task];
  schedule.last_delay = duration;
  schedule.not_before = duration > Duration::zero() ? schedule_time() + duration : TimePoint{};
  schedule.is_last_timer = false;
}

Duration ProcessorActor::until_next_scheduled_run() const {
  if (!follows_cron()) return node_.every.value_or(Duration{});
  const TimePoint now = runtime_.environment.time_of_day();
  return node_.next_turn(now) - now;
}

Duration ProcessorActor::until_first_scheduled_run() const {
  if (follows_cron()) return until_next_scheduled_run();
  if (!node_.every || runtime_.sources != Sources::run) return {};
  const std::optional<TimePoint> last = store::read_last_scheduled_run(runtime_.store, node_.name);
  if (!last) return {};
  return *node_.every - std::clamp(runtime_.environment.time_of_day() - *last, Duration::zero(), *node_.every);
}

void ProcessorActor::record_scheduled_run(transactions::Transaction& transaction, bool has_worked) const {
  const Duration shortest = has_worked ? shortest_recorded_every : shortest_recorded_idle_every;
  if (runtime_.sources != Sources::run || node_.every.value_or(Duration{}) < shortest) return;
  store::write_last_scheduled_run(transaction.tables.emplace_back().changes, node_.name,
                                  runtime_.environment.time_of_day());
}

void ProcessorActor::back_off(const std::string& outage, std::size_t task) {
  Schedule& schedule = schedules_[task];
  const std::string shown = runtime_.flow.redactor ? runtime_.flow.redactor->message(outage) : outage;
  if (std::exchange(schedule.outage, shown) != shown && shown != outage_) {
    logger_->error("{}: cannot work, and will keep trying: {}", node_.name, printable(shown));
    set_outage(shown);
  }
  const TimePoint now = runtime_.environment.now();
  if (schedule.outages == 0) schedule.first_outage = now;
  schedule.is_outage_long = now - schedule.first_outage >= long_outage;
  delay_next_run(std::min(first_back_off * (1U << std::min<std::size_t>(schedule.outages++, 10)), longest_back_off),
                 task);
  report_health();
}

void ProcessorActor::recover(std::size_t task) {
  if (std::exchange(schedules_[task].outages, 0) == 0) return;
  schedules_[task].outage.clear();
  schedules_[task].is_outage_long = false;
  report_health();
  const auto other = std::ranges::find_if(schedules_, [](const Schedule& it) { return it.outages > 0; });
  if (other != schedules_.end()) return set_outage(other->outage);
  logger_->info("{}: works again", node_.name);
  set_outage({});
}

void ProcessorActor::set_stuck(bool is_stuck) {
  is_stuck_ = is_stuck;
  report_health();
}

void ProcessorActor::report_health() {
  const bool has_given_up = std::ranges::any_of(schedules_, &Schedule::has_given_up);
  is_down_ = has_given_up || std::ranges::any_of(schedules_, &Schedule::is_outage_long);
  const bool is_down = is_stuck_ || has_given_up;
  if (std::exchange(is_reported_down_, is_down) != is_down) runtime_.report_health(index_, is_down);
}

void ProcessorActor::set_outage(std::string reason) {
  outage_ = std::move(reason);
  runtime_.metrics.set_outage(index_, outage_);
  transactions::Transaction transaction;
  store::write_outage(transaction.tables.emplace_back().changes, node_.name, outage_);
  submit(std::move(transaction));
}

bool ProcessorActor::Schedule::has_given_up() const { return outages > outages_until_down; }

}  // namespace sluice::processors
