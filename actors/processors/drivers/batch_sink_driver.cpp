#include <algorithm>

#include <sluice/actors/processors/drivers/batch_groups.hpp>
#include <sluice/actors/processors/drivers/batch_sink_driver.hpp>
#include <sluice/actors/runtime/memory_budget.hpp>
#include <sluice/flows/session/process_session.hpp>
#include <sluice/storage/store/sink_keys.hpp>

namespace sluice::processors {
namespace {

BatchTask& task_of(const DriverRun& run) { return static_cast<BatchTask&>(*run.task); }

LeaseTarget target_of(const BatchSink::Policy& policy) {
  const std::uint64_t count = std::max<std::uint64_t>(policy.count, 1);
  return {{policy.outgrows_queues ? count : std::min(count, runtime::max_batch.count), policy.bytes.bytes},
          policy.linger,
          policy.outgrows_queues};
}

/// How many of the first flowfiles have consecutive serials, up to `most`.
std::size_t count_consecutive(const Siblings& flowfiles, std::size_t most) {
  const std::span<const Row> rows = flowfiles.rows().first(std::min(flowfiles.count, most));
  std::size_t count = 1;
  while (count < rows.size() && rows[count].serial == rows.front().serial + count) ++count;
  return count;
}

}  // namespace

BatchSinkDriver::BatchSinkDriver(const BatchSink& sink)
    : sink_(sink), has_groups_(sink.has_groups()), target_(target_of(sink.policy())) {
  if (has_groups_) tend_at_ = TimePoint{};
}

void BatchSinkDriver::begin(DriverRun& run, bool has_input) const {
  task_of(run).begin_run();
  run.must_take_prepared = true;
  if (has_groups_ && !has_input) BatchGroups(sink_, task_of(run), run).tend();
}

/// Nothing if the batch should wait for a run of its own.
std::optional<Load> BatchSinkDriver::room_for_batch(const session::ProcessSession& session) const {
  const Load room{session.room(), session.room_bytes() - std::min(session.room_bytes(), session.fullest().bytes)};
  if (!target_.outgrows_queues) return room;
  if (session.fullest().count > 0) return std::nullopt;
  return room == runtime::max_batch ? target_.load : room;
}

BatchDecision BatchSinkDriver::decide(DriverRun& run, BatchTask& task, const UpcomingInput& upcoming) const {
  session::ProcessSession& session = run.session;
  if (task.has_prepared()) {
    BatchDecision committed = task.commit(run);
    // Later runs find the rest in the receipt.
    if (target_.outgrows_queues) committed.count = std::min(committed.count, std::max<std::size_t>(session.room(), 1));
    return committed;
  }
  // The task has only waited for its id to be stored. Such a run is exempt from the schedule, so it must not write.
  if (run.follows_sync) return end_inconclusive(run);

  const Siblings& first = upcoming.first;
  if (const auto cover = task.find(first.traits->seed, first.rows().front().serial)) {
    BatchDecision recovered = task.recover(run, *cover);
    if (recovered.count > 0) recovered.count = count_consecutive(first, std::min(recovered.count, session.room()));
    return recovered;
  }
  if (has_groups_) {
    BatchGroups groups(sink_, task, run);
    if (!BatchGroups::stands_alone(sink_, first[0])) return groups.park(upcoming);
    run.must_end = groups.has_closed();  // they came first
    if (run.must_end) return {};
  }

  const std::optional<Load> room = room_for_batch(session);
  if (!room) return end_inconclusive(run);
  return task.write(run, *room, [&](BatchFiller& batch) {
    UpcomingInput input = upcoming;
    for (Siblings siblings = input.next(); siblings.count > 0; siblings = input.next()) {
      const Uuid& seed = siblings.traits->seed;
      const auto add = [&](const FlowFile& flowfile) {
        const std::uint64_t serial = flowfile.row().serial;
        const bool is_other = batch.parts() > 0 &&
                              (task.find(seed, serial) || (has_groups_ && !BatchGroups::stands_alone(sink_, flowfile)));
        if (is_other || !batch.begin_part(flowfile, {1, flowfile.size()})) return false;
        batch.write(flowfile, seed, serial);
        return true;
      };
      if (!session.for_each(siblings, std::cref(add))) return;
    }
  });
}

std::size_t BatchSinkDriver::prepare(DriverRun& run, const UpcomingInput& upcoming) const {
  BatchTask& task = task_of(run);
  task.is_last_decision = task.has_prepared();
  task.decision = decide(run, task, upcoming);
  return task.decision.count;
}

void BatchSinkDriver::process(DriverRun& run, const Siblings& input, std::string& /*position*/,
                              std::size_t& done) const {
  BatchTask& task = task_of(run);
  BatchDecision& decision = task.decision;
  const std::size_t count = std::min(input.count, decision.count);
  if (decision.receipt || decision.refusal) {
    task.route(run, input.part(0, count), decision, done, false);
  } else {
    done = count;
  }
  decision.count -= count;
  run.must_end = decision.count == 0 && task.is_last_decision;
}

void BatchSinkDriver::finish(DriverRun& run) const {
  if (has_groups_) run.result.tend_at = BatchGroups(sink_, task_of(run), run).tend_at();
}

void BatchSinkDriver::abandon(DriverRun& run) const { task_of(run).abandon(run); }

void BatchSinkDriver::load(const store::Store& store, const std::string& processor, const std::string& type) {
  ledger_.emplace(store, store::receipts_prefix(processor, type));
  if (!sink_.policy().needs_fencing) return;
  earlier_tasks_ = std::make_shared<EarlierTasks>();
  earlier_tasks_->ids = ledger_->stored_ids();
}

std::unique_ptr<Driver::Task> BatchSinkDriver::make_task(std::size_t number, Environment& environment) {
  const Uuid fresh = environment.random_uuid();
  const Uuid id = ledger_->name_task(number, fresh);
  return std::make_unique<BatchTask>(sink_, target_.load, number, id,
                                     BatchTask::Fencing{earlier_tasks_, earlier_tasks_ && id == fresh});
}

void BatchSinkDriver::begin_run(Task& task) { static_cast<BatchTask&>(task).set_receipts(ledger_->snapshot()); }

void BatchSinkDriver::end_run(Task& task, RunResult& result) {
  auto& ended = static_cast<BatchTask&>(task);
  store::Changes changes;
  ledger_->apply(ended.number(), ended.take_update(), changes);
  if (!changes.empty()) result.transaction.tables.push_back({std::move(changes)});
  if (has_groups_) tend_at_ = result.tend_at;
}

std::uint64_t BatchSinkDriver::most_sent(std::uint64_t room, std::uint64_t flowfiles) const {
  return std::min(room, flowfiles);
}

std::optional<std::string> BatchSinkDriver::changed_checkpoint() const { return sink_.changed_checkpoint(); }
void BatchSinkDriver::restore_checkpoint(std::string_view checkpoint) const { sink_.restore_checkpoint(checkpoint); }

}  // namespace sluice::processors
