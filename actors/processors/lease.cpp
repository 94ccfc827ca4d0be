#include <algorithm>

#include <sluice/actors/processors/lease.hpp>
#include <sluice/flows/base/assert.hpp>
#include <sluice/flows/session/process_session.hpp>

namespace sluice::processors {
namespace {

/// A flowfile that makes a processor throw is tried this often. The pauses are short, because a cause outside the
/// flowfile is an Outage.
constexpr std::uint64_t max_faults = 3;
constexpr Duration first_fault_pause = std::chrono::milliseconds(50);

constexpr Duration pause_of_smaller_flowfiles = std::chrono::milliseconds(100);

Duration doubled(Duration first, std::uint64_t times, Duration most) {
  for (; times > 0 && first > Duration::zero() && first < most; --times) first *= 2;
  return std::min(first, most);
}

}  // namespace

/// It works on copies of the cursors, so that a run that cannot be committed leaves the lease as it was.
class Lease::Run {
 public:
  Run(Lease& lease, const RunOptions& orders)
      : lease_(lease),
        orders_(orders),
        step_(orders.context),
        driven_{step_, result_, lease.job_, orders.fails_if_unreachable},
        start_(orders.context.environment.now()),
        left_(orders.limit) {}

  RunResult finish() {
    try {
      work();
    } catch (const Stopped&) {
      driven_.must_end = true;
    } catch (const std::exception& error) {
      result_.outage = error.what();
    }
    try {
      orders_.context.content.flush();
      orders_.driver.finish(driven_);
    } catch (const Stopped&) {
      return abandon("");
    } catch (const std::exception& error) {
      return abandon(error.what());
    }
    record();
    hold_content();
    return std::move(result_);
  }

 private:
  struct Visit {
    store::Cursor cursor;
    Load put_back;
  };

  RunResult abandon(std::string outage) {
    step_.abandon();
    lease_.job_.reset();
    return {.outage = std::move(outage), .tend_at = TimePoint{}};
  }

  void work() {
    orders_.driver.begin(driven_, !lease_.is_finished());
    for (const store::QueueEntry& parcel : lease_.parcels_) {
      if (driven_.must_end) break;
      parcel_ = &parcel;
      visit_ = &visits_.emplace_back(Visit{parcel.cursor});
      if (!parcel.notice) {
        advance();
        continue;
      }
      orders_.driver.notice(driven_, *parcel.notice);
      visit_->cursor.taken = 1;
    }
    const bool is_through =
        visits_.size() == lease_.parcels_.size() && (visits_.empty() || visit_->cursor.taken == parcel_->length());
    orders_.driver.end_input(driven_, orders_.is_last && is_through);
  }

  void advance() {
    store::Cursor& cursor = visit_->cursor;
    const std::optional<Duration> expire_after = lease_.queue_->expire_after;
    std::size_t start = 0;
    for (const Siblings& group : parcel_->batch->groups()) {
      const std::size_t end = start + group.count;
      const bool has_expired = expire_after && group.traits->entered + *expire_after <= start_;
      while (cursor.taken < end && !driven_.must_end) {
        const std::size_t before = cursor.taken;
        const std::uint64_t put_back_before = visit_->put_back.count;
        const bool expires = has_expired && cursor.position.empty();
        const std::size_t count = expires ? end - before : has_expired ? 1 : std::min(end - before, left_);
        const Siblings input = group.part(before - start, count);
        if (expires) {
          lease_.job_.reset();
          expired_.append(input);
          cursor.taken = end;
        } else if (parcel_->relationship.empty()) {
          process(input);
        } else {
          cursor.taken += step_.forward(input, parcel_->relationship);
        }
        update_retry_trouble(cursor.taken - before > visit_->put_back.count - put_back_before);
        if (expires) break;
        left_ -= cursor.taken - before;
        driven_.must_end = driven_.must_end || left_ == 0 || step_.room() == 0 || step_.is_overdue();
      }
      if (driven_.must_end) return;
      start = end;
    }
  }

  /// The trouble stands from a flowfile's second failure under `retry`, until a flowfile that was retried has left.
  void update_retry_trouble(bool have_some_left) {
    const std::optional<std::string> reason = std::exchange(retry_reason_, std::nullopt);
    if (parcel_->retries == 0) return;
    if (!reason) {
      if (have_some_left) step_.clear_trouble(retry_subject);
    } else if (!reason->empty()) {
      step_.report_trouble(retry_subject, "flowfiles keep failing, and wait to be tried again: " + *reason);
    }
  }

  /// Deals with the first of the siblings or more, or sets `driven_.must_end`.
  void process(const Siblings& input) {
    store::Cursor& cursor = visit_->cursor;
    if (orders_.isolates_first) return defer(input.part(0, 1), {});
    if (orders_.smallest > 0 && !lease_.job_ && cursor.position.empty() && input[0].size() < orders_.smallest) {
      return defer(input.part(0, 1), pause_of_smaller_flowfiles);
    }
    // What a job has sent in earlier runs cannot be taken back.
    const bool may_retry = parcel_->retries < orders_.retry.attempts && cursor.position.empty();
    step_.retry(may_retry ? orders_.retried : std::span<const char>(), parcel_->retries);

    std::size_t done = 0;
    std::exception_ptr thrown;
    try {
      orders_.driver.process(driven_, input, cursor.position, done);
    } catch (...) {
      thrown = std::current_exception();
      lease_.job_.reset();
    }
    if (const auto [retried, penalty, reason] = step_.take_retried(); !retried.empty()) {
      // A pause that the processor asks for, such as a server's Retry-After, overrules a longer back-off too.
      const Duration first =
          penalty > Duration::zero() ? std::min(penalty, orders_.retry.backoff) : orders_.retry.backoff;
      put_back(retried, {.retries = parcel_->retries + 1, .faults = parcel_->faults},
               std::max(penalty, doubled(first, parcel_->retries, orders_.retry.max_backoff)));
      retry_reason_ = reason;
    }
    if (done > 0) cursor = {cursor.taken + done};
    if (thrown) blame(input.part(done, 1), thrown);
    if (const std::optional<session::ProcessSession::Delay> delay = step_.take_delay())
      wait(input.part(done, 1), *delay);
  }

  void defer(const Siblings& flowfile, Duration pause) {
    store::Cursor& cursor = visit_->cursor;
    put_back(Batch(flowfile), {.retries = parcel_->retries, .faults = parcel_->faults, .cursor = {0, cursor.position}},
             pause);
    cursor = {cursor.taken + 1};
    driven_.must_end = driven_.must_end || orders_.isolates_first;
  }

  void wait(const Siblings& flowfile, const session::ProcessSession::Delay& delay) {
    if (delay.holds_up_the_rest) {
      result_.paused_until = delay.until;
      driven_.must_end = true;
      return;
    }
    defer(flowfile, delay.until - start_);
  }

  void blame(const Siblings& flowfile, const std::exception_ptr& thrown) {
    store::Cursor& cursor = visit_->cursor;
    try {
      std::rethrow_exception(thrown);
    } catch (...) {
      std::string reason = fault_in_flight();
      if (parcel_->faults + 1 < max_faults) {
        put_back(Batch(flowfile),
                 {.retries = parcel_->retries, .faults = parcel_->faults + 1, .cursor = {0, cursor.position}},
                 doubled(first_fault_pause, parcel_->faults, Duration::max()));
      } else {
        step_.reject(flowfile, std::move(reason));
        if (!cursor.position.empty()) result_.transaction.finished_parents.push_back(flowfile[0].uuid());
      }
    }
    cursor = {cursor.taken + 1};
  }

  void put_back(const Batch& batch, const store::QueueEntry& model, Duration pause) {
    visit_->put_back += batch.load();
    if (put_back_.empty() || !model.cursor.position.empty() || put_back_.back().model.cursor != store::Cursor{} ||
        put_back_.back().model.retries != model.retries || put_back_.back().model.faults != model.faults ||
        put_back_.back().pause != pause) {
      put_back_.push_back({{}, model, pause});
    }
    put_back_.back().batch.append(batch);
  }

  void hold_content() {
    if (lease_.job_) {
      if (auto hold = orders_.context.content.hold()) lease_.holds_.insert(std::move(hold));
    } else if (!lease_.holds_.empty()) {
      result_.transaction.on_committed = [holds = std::exchange(lease_.holds_, {})] {};
      result_.transaction.is_urgent = false;
    }
  }

  void record() {
    transactions::Transaction& transaction = result_.transaction;
    transactions::QueueState& queue = *lease_.queue_;
    const TimePoint now = orders_.context.environment.now();
    transaction.outcome = step_.finish();
    transaction.busy = now - start_;
    for (const PutBack& back : put_back_) {
      transaction.deliver(queue, back.batch.compacted(), back.model, now + back.pause);
      transaction.deliveries.back().is_retry = true;
    }
    if (!expired_.empty()) {
      transaction.drops.push_back(
          {transactions::Drop::Kind::expired, std::string(orders_.context.processor), "expired", expired_});
    }

    for (Visit& visit : visits_) {
      store::QueueEntry& parcel = lease_.parcels_.front();
      if (visit.cursor == parcel.cursor) break;
      Batch taken = parcel.batch->part(parcel.cursor.taken, visit.cursor.taken - parcel.cursor.taken);
      Load credit = taken.load();
      credit -= visit.put_back;
      SLUICE_ASSERT(visit.cursor.taken <= parcel.length());
      const bool is_done = visit.cursor.taken == parcel.length();
      transaction.progress.push_back({&queue, parcel.key, std::move(taken),
                                      is_done ? std::nullopt : std::optional(visit.cursor),
                                      parcel.cursor != store::Cursor{}, !parcel.relationship.empty(), credit});
      parcel.cursor = std::move(visit.cursor);
      if (is_done) lease_.parcels_.pop_front();
    }
  }

  struct PutBack {
    Batch batch;
    store::QueueEntry model;
    Duration pause;
  };

  Lease& lease_;
  const RunOptions& orders_;
  RunResult result_;
  session::ProcessSession step_;
  DriverRun driven_;
  const TimePoint start_;
  std::size_t left_;

  std::deque<Visit> visits_;
  const store::QueueEntry* parcel_ = nullptr;
  Visit* visit_ = nullptr;
  std::vector<PutBack> put_back_;
  Batch expired_;
  std::optional<std::string> retry_reason_;  ///< set if the last call sent flowfiles to a relationship that is retried
};

std::size_t Lease::flowfiles_left() const {
  std::size_t count = 0;
  for (const store::QueueEntry& parcel : parcels_) count += parcel.length() - parcel.cursor.taken;
  return count;
}

std::optional<FlowFile> Lease::first() const {
  if (is_finished() || is_under_way()) return std::nullopt;
  const store::QueueEntry& parcel = parcels_.front();
  return parcel.batch->part(parcel.cursor.taken, 1).groups().front()[0];
}

std::optional<Lease> Lease::split_off_first() {
  SLUICE_ASSERT(!is_finished() && !job_);
  if (parcels_.front().cursor.taken + 1 < parcels_.front().length()) return std::nullopt;
  std::optional<Lease> first(std::in_place, *queue_, std::deque{std::move(parcels_.front())});
  parcels_.pop_front();
  return first;
}

bool Lease::is_under_way() const { return job_ || !parcels_.front().relationship.empty() || parcels_.front().notice; }

RunResult Lease::run(const RunOptions& orders) { return Run(*this, orders).finish(); }

void Lease::give_back(transactions::Transaction& transaction) {
  SLUICE_ASSERT(!job_);
  for (store::QueueEntry& parcel : parcels_) transaction.returns.push_back({queue_, std::move(parcel)});
  parcels_.clear();
}

}  // namespace sluice::processors
