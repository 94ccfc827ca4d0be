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
  return {{std::clamp<std::uint64_t>(policy.count, 1, runtime::max_batch.count), policy.bytes.bytes}, policy.linger};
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

BatchDecision BatchSinkDriver::decide(DriverRun& run, BatchTask& task, const UpcomingInput& upcoming) const {
  if (task.has_prepared()) return task.commit(run);

  session::ProcessSession& session = run.session;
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

  const Load room{session.room(), session.room_bytes() - std::min(session.room_bytes(), session.fullest().bytes)};
  return task.write(run, room, [&](BatchFiller& batch) {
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
}

std::unique_ptr<Driver::Task> BatchSinkDriver::make_task(std::size_t number, Environment& environment) {
  return std::make_unique<BatchTask>(sink_, target_.load, number,
                                     ledger_->name_task(number, environment.random_uuid()));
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
