// The part of Lease that runs the processor. lease_entries.cpp has the rest.

#include <algorithm>
#include <limits>

#include <sluice/actors/processors/lease.hpp>
#include <sluice/actors/processors/put_back_list.hpp>
#include <sluice/actors/processors/run_clock.hpp>
#include <sluice/flows/base/assert.hpp>
#include <sluice/flows/base/ordered_effects.hpp>
#include <sluice/flows/session/process_session.hpp>
#include <sluice/flows/session/trouble_list.hpp>

namespace sluice::processors {
namespace {

/// A flowfile that makes a processor throw is tried this often. The pauses are short, because a cause outside the
/// flowfile is an Outage.
constexpr std::uint64_t max_faults = 3;
constexpr Duration first_fault_pause = std::chrono::milliseconds(50);

constexpr Duration pause_of_smaller_flowfiles = std::chrono::milliseconds(100);

Duration exponential_backoff(Duration first, std::uint64_t times, Duration most) {
  for (; times > 0 && first > Duration::zero() && first < most; --times) first *= 2;
  return std::min(first, most);
}

}  // namespace

/// One call of Lease::run(). It works on copies of the cursors, so that a run that cannot be committed leaves the lease
/// as it was.
class Lease::Run {
 public:
  Run(Lease& lease, const RunOptions& options)
      : lease_(lease),
        options_(options),
        session_(options.context),
        driver_run_{session_, result_, lease.job_, options.fails_if_unreachable},
        start_(options.context.environment.now()),
        left_(options.limit) {}

  RunResult finish() {
    try {
      work();
    } catch (const Stopped&) {
      driver_run_.must_end = true;
    } catch (const std::exception& error) {
      result_.outage = error.what();
    }
    try {
      options_.context.content.flush();
      options_.driver.finish(driver_run_);
    } catch (const Stopped&) {
      return abandon("");
    } catch (const std::exception& error) {
      return abandon(error.what());
    }
    collect_outcome();
    record();
    hold_content();
    return std::move(result_);
  }

 private:
  /// What the run has done with one queue entry.
  struct EntryProgress {
    store::Cursor cursor;
    Load put_back;
  };

  RunResult abandon(std::string outage) {
    session_.abandon();
    lease_.job_.reset();
    return {.outage = std::move(outage), .tend_at = TimePoint{}};
  }

  void offer_to_idle_threads() {
    if (options_.sharing.flowfiles == 0 || options_.isolates_first || options_.smallest > 0) return;
    Batch input = lease_.shareable(options_.sharing.flowfiles);
    if (input.size() < 2) return;
    shared_.emplace(options_.sharing, options_.driver, options_.context,
                    options_.retry.attempts > 0 ? options_.retried : std::span<const char>(), std::move(input));
    claimed_ = shared_->claim();
  }

  void work() {
    offer_to_idle_threads();
    options_.driver.begin(driver_run_, !lease_.is_finished());
    for (const store::QueueEntry& entry : lease_.entries_) {
      if (driver_run_.must_end) break;
      entry_ = &entry;
      current_ = &progress_.emplace_back(EntryProgress{entry.cursor});
      if (!entry.notice) {
        advance();
        continue;
      }
      options_.driver.notice(driver_run_, *entry.notice);
      current_->cursor.taken = 1;
    }
    const bool is_all_taken =
        progress_.size() == lease_.entries_.size() && (progress_.empty() || current_->cursor.taken == entry_->length());
    options_.driver.end_input(driver_run_, options_.is_last && is_all_taken);
  }

  void advance() {
    store::Cursor& cursor = current_->cursor;
    const std::optional<Duration> expire_after = lease_.queue_->expire_after;
    std::size_t start = 0;
    driver_run_.following = {};
    const bool takes_all_alike = !expire_after && options_.smallest == 0 && left_ >= entry_->length() - cursor.taken;
    std::span<const Siblings> following = entry_->batch->groups();
    for (const Siblings& group : entry_->batch->groups()) {
      following = following.subspan(1);
      if (takes_all_alike) driver_run_.following = following;
      const std::size_t end = start + group.count;
      const bool has_expired = expire_after && group.traits->entered + *expire_after <= start_;
      while (cursor.taken < end && !driver_run_.must_end) {
        const std::size_t before = cursor.taken;
        const std::uint64_t put_back_before = current_->put_back.count;
        const bool expires = has_expired && cursor.position.empty();
        const std::size_t count = expires ? end - before : has_expired ? 1 : std::min({end - before, left_, claimed_});
        const Siblings input = group.part(before - start, count);
        if (expires) {
          lease_.job_.reset();
          expired_.append(input);
          cursor.taken = end;
        } else if (entry_->relationship.empty()) {
          process(input);
        } else {
          cursor.taken += session_.forward(input, entry_->relationship);
        }
        update_retry_trouble(cursor.taken - before > current_->put_back.count - put_back_before);
        if (expires) break;
        if (!may_go_on(cursor.taken - before)) driver_run_.must_end = true;
      }
      if (driver_run_.must_end) return;
      start = end;
    }
  }

  /// Call it after each call of the driver, with the flowfiles that it has taken.
  bool may_go_on(std::size_t taken) {
    left_ -= taken;
    claimed_ -= taken;
    prepared_ -= std::min(prepared_, taken);
    if (driver_run_.must_end || left_ == 0 || session_.room() == 0 || is_overdue(taken)) return false;
    if (claimed_ == 0 && shared_) claimed_ = shared_->claim();
    return claimed_ > 0;
  }

  bool is_overdue(std::size_t taken) {
    const session::StepContext& context = options_.context;
    if (context.stop.stop_requested()) return true;
    if (prepared_ > 0) return false;
    const Duration elapsed = clock_.elapsed_after(taken);
    if (elapsed <= context.time_slice) return false;
    return !shared_ || !shared_->is_helped() || elapsed > options_.sharing.time_limit;
  }

  /// Ends the session, and adds what other threads have done.
  void collect_outcome() {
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

  /// The trouble stands from a flowfile's second failure under `retry`, until a flowfile that was retried has left.
  void update_retry_trouble(bool have_some_left) {
    const std::optional<session::TroubleCause> reason = std::exchange(retry_reason_, std::nullopt);
    if (entry_->retries == 0) return;
    if (!reason) {
      if (have_some_left) session_.clear_trouble(retry_subject);
    } else if (!reason->text.empty()) {
      session_.report_trouble(retry_subject, "flowfiles keep failing, and wait to be tried again: " + reason->text,
                              reason->public_part);
    }
  }

  /// Shows the processor the flowfiles from the cursor on, if it wants to see them.
  void prepare() {
    const std::size_t most = std::min({options_.driver.lookahead(), left_, session_.room()});
    if (most < 2) return;
    const std::optional<Duration> expire_after = lease_.queue_->expire_after;
    Batch upcoming;
    for (std::size_t index = progress_.size() - 1; index < lease_.entries_.size() && upcoming.size() < most; ++index) {
      const store::QueueEntry& entry = lease_.entries_[index];
      if (entry.notice || !entry.relationship.empty()) break;
      const Batch rest =
          entry.batch->part((&entry == entry_ ? current_->cursor : entry.cursor).taken, most - upcoming.size());
      for (const Siblings& group : rest.groups()) {
        if (!expire_after || group.traits->entered + *expire_after > start_) upcoming.append(group);
      }
    }
    prepared_ = options_.driver.prepare(driver_run_, upcoming);
  }

  /// Deals with the first of the siblings or more, or sets `driver_run_.must_end`.
  void process(Siblings input) {
    store::Cursor& cursor = current_->cursor;
    if (options_.isolates_first) return defer(input.part(0, 1), {});
    if (options_.smallest > 0 && !lease_.job_ && cursor.position.empty()) {
      const std::uint64_t head_size = input.traits->head.size();
      const auto is_small = [&](const Row& row) { return head_size + row.length < options_.smallest; };
      const std::span<const Row> rows = input.rows();
      input.count = static_cast<std::size_t>(std::ranges::find_if(rows, is_small) - rows.begin());
      if (input.count == 0) return defer(input.part(0, 1), pause_of_smaller_flowfiles);
    }
    // What a job has sent in earlier runs cannot be taken back.
    const bool may_retry = entry_->retries < options_.retry.attempts && cursor.position.empty();
    session_.retry(may_retry ? options_.retried : std::span<const char>(), entry_->retries);

    std::size_t done = 0;
    std::exception_ptr thrown;
    try {
      if (prepared_ == 0) prepare();
      options_.driver.process(driver_run_, input, cursor.position, done);
    } catch (...) {
      thrown = std::current_exception();
      lease_.job_.reset();
    }
    if (const auto [retried, penalty, reason, public_part] = session_.take_retried(); !retried.empty()) {
      // A pause that the processor asks for, such as a server's Retry-After, overrules a longer back-off too.
      const Duration first =
          penalty > Duration::zero() ? std::min(penalty, options_.retry.backoff) : options_.retry.backoff;
      put_back(retried, {.retries = entry_->retries + 1, .faults = entry_->faults},
               std::max(penalty, exponential_backoff(first, entry_->retries, options_.retry.max_backoff)));
      retry_reason_ = session::TroubleCause{reason, public_part};
    }
    if (done > 0) cursor = {cursor.taken + done};
    if (thrown) handle_fault(input.part(done, 1), thrown);
    if (const std::optional<session::ProcessSession::Delay> delay = session_.take_delay())
      wait(input.part(done, 1), *delay);
  }

  void defer(const Siblings& flowfile, Duration pause) {
    store::Cursor& cursor = current_->cursor;
    put_back(Batch(flowfile), {.retries = entry_->retries, .faults = entry_->faults, .cursor = {0, cursor.position}},
             pause);
    cursor = {cursor.taken + 1};
    driver_run_.must_end = driver_run_.must_end || options_.isolates_first;
  }

  void wait(const Siblings& flowfile, const session::ProcessSession::Delay& delay) {
    if (delay.holds_up_the_rest) {
      result_.paused_until = delay.until;
      driver_run_.must_end = true;
      return;
    }
    defer(flowfile, delay.until - start_);
  }

  void handle_fault(const Siblings& flowfile, const std::exception_ptr& thrown) {
    store::Cursor& cursor = current_->cursor;
    try {
      std::rethrow_exception(thrown);
    } catch (...) {
      std::string reason = fault_in_flight();
      if (entry_->faults + 1 < max_faults) {
        put_back(Batch(flowfile),
                 {.retries = entry_->retries, .faults = entry_->faults + 1, .cursor = {0, cursor.position}},
                 exponential_backoff(first_fault_pause, entry_->faults, Duration::max()));
      } else {
        session_.reject(flowfile, std::move(reason));
        if (!cursor.position.empty()) result_.transaction.finished_parents.push_back(flowfile[0].uuid());
      }
    }
    cursor = {cursor.taken + 1};
  }

  void put_back(const Batch& batch, const store::QueueEntry& pattern, Duration pause) {
    current_->put_back += batch.load();
    put_back_.add(batch, pattern, pause);
  }

  void hold_content() {
    if (lease_.job_) {
      if (auto hold = options_.context.content.hold()) lease_.holds_.insert(std::move(hold));
    } else if (!lease_.holds_.empty()) {
      result_.transaction.on_committed = [holds = std::exchange(lease_.holds_, {})] {};
      result_.transaction.is_urgent = false;
    }
  }

  void record() {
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

  Lease& lease_;
  const RunOptions& options_;
  RunResult result_;
  session::ProcessSession session_;
  DriverRun driver_run_;
  const TimePoint start_;
  std::size_t left_;
  std::size_t prepared_ = 0;  ///< the run does not end for lack of time while the processor has prepared more flowfiles

  RunClock clock_{options_.context.environment, start_, options_.context.one_by_one};

  OrderedEffectScope effects_{false};
  std::optional<SharedRun> shared_;
  std::size_t claimed_ = std::numeric_limits<std::size_t>::max();  ///< flowfiles that no other thread may take

  std::vector<EntryProgress> progress_;
  const store::QueueEntry* entry_ = nullptr;
  EntryProgress* current_ = nullptr;
  PutBackList put_back_;
  Batch expired_;
  std::optional<session::TroubleCause>
      retry_reason_;  ///< set if the last call sent flowfiles to a relationship that is retried
};

RunResult Lease::run(const RunOptions& options) { return Run(*this, options).finish(); }

}  // namespace sluice::processors
