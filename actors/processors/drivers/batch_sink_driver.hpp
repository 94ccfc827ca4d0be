#pragma once

// The driver of a BatchSink. prepare() decides what becomes of the next flowfiles: it writes and commits them, finds
// them in an earlier receipt, or parks them with their group. process() then routes them as decided.

#include <sluice/actors/processors/drivers/driver.hpp>
#include <sluice/actors/processors/drivers/receipt_ledger.hpp>

namespace sluice::processors {

class BatchTask;
struct BatchDecision;
struct EarlierTasks;

class BatchSinkDriver final : public Driver {
 public:
  explicit BatchSinkDriver(const BatchSink& sink);

  void begin(DriverRun& run, bool has_input) const override;
  bool looks_ahead() const override { return true; }
  std::size_t prepare(DriverRun& run, const UpcomingInput& upcoming) const override;
  void process(DriverRun& run, const Siblings& input, std::string& position, std::size_t& done) const override;
  void finish(DriverRun& run) const override;
  void abandon(DriverRun& run) const override;

  void load(const store::Store& store, const std::string& processor, const std::string& type) override;
  std::unique_ptr<Task> make_task(std::size_t number, Environment& environment) override;
  void begin_run(Task& task) override;
  void end_run(Task& task, RunResult& result) override;
  std::optional<LeaseTarget> lease_target() const override { return target_; }
  bool remembers_input() const override { return !ledger_->snapshot().empty(); }
  void forget_input(store::Changes& changes) override { ledger_->clear(changes); }

  std::uint64_t most_sent(std::uint64_t room, std::uint64_t flowfiles) const override;
  bool is_stuck(const transactions::Transaction& run) const override { return has_put_off(run); }
  std::optional<TimePoint> tend_at() const override { return tend_at_; }

  std::optional<std::string> changed_checkpoint() const override;
  void restore_checkpoint(std::string_view checkpoint) const override;

 private:
  BatchDecision decide(DriverRun& run, BatchTask& task, const UpcomingInput& upcoming) const;

  std::optional<Load> room_for_batch(const session::ProcessSession& session) const;

  const BatchSink& sink_;
  const bool has_groups_;
  const LeaseTarget target_;
  std::optional<ReceiptLedger> ledger_;          ///< from load() on
  std::shared_ptr<EarlierTasks> earlier_tasks_;  ///< null unless the sink needs fencing
  std::optional<TimePoint> tend_at_;
};

}  // namespace sluice::processors
