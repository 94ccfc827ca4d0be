// The part of a run that turns what the processor did into a transaction.

#include <algorithm>

#include <sluice/actors/processors/lease_run.hpp>
#include <sluice/flows/base/assert.hpp>

namespace sluice::processors {

RunResult Lease::Run::abandon(std::string outage) {
  options_.driver.abandon(driver_run_);
  session_.abandon();
  lease_.job_.reset();
  return {.outage = std::move(outage), .tend_at = TimePoint{}};
}

/// Ends the session, and adds what other threads have done.
void Lease::Run::collect_outcome() {
  RunCost& cost = result_.cost;
  cost = {options_.limit - left_, options_.context.environment.now() - start_, session_.fullest(),
          session_.memory_bytes(), effects_.was_announced() || !put_back_.empty() || result_.paused_until};
  result_.transaction.outcome = session_.finish();
  if (!shared_ || !result_.outage.empty()) return;
  const std::size_t own = cost.flowfiles;
  shared_->finish(result_.transaction.outcome, cost);
  for (std::size_t left = cost.flowfiles - own; left > 0;) {
    store::Cursor& cursor = progress_.back().cursor;
    const std::size_t count = std::min(left, lease_.entries_[progress_.size() - 1].length() - cursor.taken);
    cursor.taken += count;
    left -= count;
    if (left > 0) progress_.push_back({lease_.entries_[progress_.size()].cursor});
  }
}

void Lease::Run::hold_content() {
  if (lease_.job_ || result_.awaits_sync) {
    if (auto hold = options_.context.content.hold()) lease_.holds_.insert(std::move(hold));
  } else if (!lease_.holds_.empty()) {
    result_.transaction.on_committed = [holds = std::exchange(lease_.holds_, {})] {};
    result_.transaction.is_urgent = false;
  }
}

void Lease::Run::record() {
  transactions::Transaction& transaction = result_.transaction;
  transactions::QueueState& queue = *lease_.queue_;
  transaction.busy = result_.cost.time;
  put_back_.deliver(transaction, queue, options_.context.environment.now());
  if (!expired_.empty()) {
    transaction.drops.push_back(
        {transactions::Drop::Kind::expired, std::string(options_.context.processor), "expired", expired_});
  }

  auto unfinished = lease_.entries_.begin();
  for (EntryProgress& progress : progress_) {
    store::QueueEntry& entry = *unfinished;
    if (progress.cursor == entry.cursor) break;
    Batch taken = entry.batch->part(entry.cursor.taken, progress.cursor.taken - entry.cursor.taken);
    Load credit = taken.load();
    credit -= progress.put_back;
    SLUICE_ASSERT(progress.cursor.taken <= entry.length());
    const bool is_done = progress.cursor.taken == entry.length();
    transaction.progress.push_back({&queue, entry.key, std::move(taken),
                                    is_done ? std::nullopt : std::optional(progress.cursor),
                                    entry.cursor != store::Cursor{}, !entry.relationship.empty(), credit});
    entry.cursor = std::move(progress.cursor);
    if (is_done) ++unfinished;
  }
  lease_.entries_.erase(lease_.entries_.begin(), unfinished);
}

}  // namespace sluice::processors
