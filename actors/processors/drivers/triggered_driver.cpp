#include <algorithm>
#include <utility>

#include <sluice/actors/processors/drivers/triggered_driver.hpp>
#include <sluice/actors/runtime/memory_budget.hpp>
#include <sluice/flows/base/assert.hpp>
#include <sluice/storage/store/schema.hpp>

namespace sluice::processors {
namespace {

/// How often a task that holds flowfiles is asked whether it still has them, while no input comes.
constexpr Duration held_check_interval = std::chrono::seconds(1);

}  // namespace

TriggeredDriver::TriggeredDriver(const Triggered& processor)
    : processor_(processor), triggers_when_empty_(processor.triggers_when_empty()) {
  if (triggers_when_empty_) tend_at_ = TimePoint{};
}

void TriggeredDriver::process(DriverRun& /*run*/, const Siblings& /*input*/, std::string& /*position*/,
                              std::size_t& /*done*/) const {
  SLUICE_ASSERT(false);
}

void TriggeredDriver::load(const store::Store& store, const std::string& processor, const std::string& type) {
  counters_.emplace(store, store::state_prefix(processor, type));
  held_.emplace(store, processor);
}

void TriggeredDriver::add_input(transactions::QueueState& queue) {
  queue.is_given_up = false;
  if (queue.name.kind == QueueName::Kind::inbox) inbox_ = &queue;
}

std::unique_ptr<Driver::Task> TriggeredDriver::make_task(std::size_t number, Environment& environment) {
  environment_ = &environment;
  return std::make_unique<TriggeredTask>(processor_, number);
}

std::uint64_t TriggeredDriver::most_sent(std::uint64_t room, std::uint64_t flowfiles) const {
  return std::min(room, std::max<std::uint64_t>(flowfiles, 1));
}

void TriggeredDriver::begin_run(Task& task) { static_cast<TriggeredTask&>(task).prepare(stall_, *inbox_); }

void TriggeredDriver::end_run(Task& task, RunResult& result) {
  auto& ended = static_cast<TriggeredTask&>(task);
  const TriggeredTask::Report report = ended.take_report();
  const TimePoint now = environment_->now();
  must_release_ = must_release_ || report.has_lost_held;
  if (!report.held.added.empty() || !report.held.removed.empty()) {
    held_.value().apply(report.held, now);
    result.transaction.tables.push_back(held_.value().take_changes());
  }
  if (!report.counters.empty()) {
    for (const auto& [name, amount] : report.counters) add_to_own_counter(counters_.value(), name, amount);
    result.transaction.tables.push_back(counters_.value().take_changes());
  }
  if (report.stall) {
    stall_ = *report.stall;
    has_given_up_ = stall_.is_long(now);
  }
  // Neither the run after a sync nor that of another task ends a pause.
  paused_until_ = std::max(paused_until_, result.paused_until.value_or(TimePoint{}));
  if (paused_until_ > now && result.outage.empty()) result.paused_until = paused_until_;
  plan_run_without_input(ended, report, now);
}

void TriggeredDriver::plan_run_without_input(const TriggeredTask& task, const TriggeredTask::Report& report,
                                             TimePoint now) {
  if (!triggers_when_empty_) {
    if (task.holds_anything()) tend_at_ = now + held_check_interval;
    return;
  }
  if (report.was_busy) idle_runs_ = 0;
  // With a schedule, that decides.
  const TimePoint time = report.was_busy || report.was_paced ? now : now + pause_after_idle_runs(idle_runs_++);
  tend_at_ = std::min(time, tend_at_.value_or(time));
}

std::function<void()> TriggeredDriver::stop_task(Task& task) {
  auto& stopped = static_cast<TriggeredTask&>(task);
  must_release_ = must_release_ || stopped.holds_anything();
  stall_ = {};
  has_given_up_ = false;
  return stopped.stop();
}

std::optional<transactions::Transaction> TriggeredDriver::release_held(transactions::QueueState& parking) {
  if (!std::exchange(must_release_, false)) return std::nullopt;
  const Batch all = held_.value().take_all();
  store::StagedChanges changes = held_.value().take_changes();
  if (changes.changes.empty()) return std::nullopt;

  transactions::Transaction transaction;
  transaction.tables.push_back(std::move(changes));
  transaction.unparked.emplace_back(&parking, all);
  for (std::size_t first = 0; first < all.size(); first += runtime::max_batch.count)
    transaction.relay(*inbox_, all.part(first, runtime::max_batch.count));
  return transaction;
}

}  // namespace sluice::processors
