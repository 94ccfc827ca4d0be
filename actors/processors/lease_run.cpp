// The part of a run that feeds the processor.

#include <algorithm>

#include <sluice/actors/processors/drivers/triggered_task.hpp>
#include <sluice/actors/processors/lease_run.hpp>

namespace sluice::processors {
namespace {

constexpr Duration pause_of_smaller_flowfiles = std::chrono::milliseconds(100);

}  // namespace

RunResult Lease::run(const RunOptions& options) {
  if (auto* triggered = dynamic_cast<TriggeredTask*>(options.task)) return triggered->run(*queue_, entries_, options);
  return Run(*this, options).finish();
}

Lease::Run::Run(Lease& lease, const RunOptions& options)
    : lease_(lease),
      options_(options),
      session_(options.context),
      driver_run_{.session = session_,
                  .result = result_,
                  .job = lease.job_,
                  .fails_if_unreachable = options.fails_if_unreachable,
                  .task = options.task,
                  .retries = &retries_,
                  .follows_sync = options.follows_sync},
      start_(options.context.environment.now()),
      left_(options.limit) {
  if (lease.queue_->expire_after && !options.follows_sync) expired_until_ = start_ - *lease.queue_->expire_after;
  if (options.may_block) session_.check_time_after_each_call();
}

RunResult Lease::Run::finish() {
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

void Lease::Run::offer_to_idle_threads() {
  if (options_.sharing.flowfiles == 0 || options_.isolates_first || options_.smallest > 0) return;
  Batch input = lease_.shareable(options_.sharing.flowfiles);
  if (input.size() < 2) return;
  shared_.emplace(options_.sharing, options_.driver, options_.context,
                  options_.retry.attempts > 0 ? options_.retried : std::span<const char>(), std::move(input));
  claimed_ = shared_->claim();
}

void Lease::Run::work() {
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

void Lease::Run::advance() {
  store::Cursor& cursor = current_->cursor;
  std::size_t start = 0;
  driver_run_.following = {};
  const bool takes_all_alike = !expired_until_ && options_.smallest == 0 && left_ >= entry_->length() - cursor.taken;
  following_ = entry_->batch->groups();
  for (const Siblings& group : entry_->batch->groups()) {
    following_ = following_.subspan(1);
    if (takes_all_alike) driver_run_.following = following_;
    const std::size_t end = start + group.count;
    const bool has_expired = expired_until_ && group.traits->entered <= *expired_until_;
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
bool Lease::Run::may_go_on(std::size_t taken) {
  left_ -= taken;
  claimed_ -= taken;
  prepared_ -= std::min(prepared_, taken);
  if (driver_run_.must_take_prepared && prepared_ > 0) return true;
  if (driver_run_.must_end || left_ == 0 || session_.room() == 0 || is_overdue(taken)) return false;
  if (claimed_ == 0 && shared_) claimed_ = shared_->claim();
  return claimed_ > 0;
}

bool Lease::Run::is_overdue(std::size_t taken) {
  const session::StepContext& context = options_.context;
  if (context.stop.stop_requested()) return true;
  if (prepared_ > 0) return false;
  const Duration elapsed = clock_.elapsed_after(taken);
  if (elapsed <= context.time_slice) return false;
  return !shared_ || !shared_->is_helped() || elapsed > options_.sharing.time_limit;
}

/// The trouble stands from a flowfile's second failure under `retry`, until a flowfile that was retried has left.
void Lease::Run::update_retry_trouble(bool have_some_left) {
  const std::optional<session::TroubleCause> reason = std::exchange(retry_reason_, std::nullopt);
  if (entry_->retries == 0) return;
  if (!reason) {
    if (have_some_left) session_.clear_trouble(retry_subject);
  } else if (!reason->text.empty()) {
    session_.report_trouble(retry_subject, "flowfiles keep failing, and wait to be tried again: " + reason->text,
                            reason->public_part);
  }
}

/// Deals with the first of the siblings or more, or sets `driver_run_.must_end`.
void Lease::Run::process(Siblings input) {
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
  retries_.before_call(entry_->retries, cursor.position.empty());

  std::size_t done = 0;
  std::exception_ptr thrown;
  try {
    if (prepared_ == 0 && options_.driver.looks_ahead()) {
      const auto later_entries = std::span(lease_.entries_).subspan(progress_.size());
      prepared_ = options_.driver.prepare(driver_run_,
                                          {input, following_, later_entries, entry_->retries, left_, expired_until_});
      if (driver_run_.must_end) return;
    }
    options_.driver.process(driver_run_, input, cursor.position, done);
  } catch (...) {
    thrown = std::current_exception();
    lease_.job_.reset();
  }
  if (std::optional<RetryRules::PutBack> retried = retries_.after_call(entry_->retries, entry_->faults)) {
    current_->put_back += retried->load;
    retry_reason_ = std::move(retried->reason);
  }
  if (done > 0) cursor = {cursor.taken + done};
  if (thrown) handle_fault(input.part(done, 1), thrown);
  if (const std::optional<session::ProcessSession::Delay> delay = session_.take_delay())
    wait(input.part(done, 1), *delay);
}

void Lease::Run::defer(const Siblings& flowfile, Duration pause) {
  store::Cursor& cursor = current_->cursor;
  put_back(Batch(flowfile), {.retries = entry_->retries, .faults = entry_->faults, .cursor = {0, cursor.position}},
           pause);
  cursor = {cursor.taken + 1};
  driver_run_.must_end = driver_run_.must_end || options_.isolates_first;
}

void Lease::Run::wait(const Siblings& flowfile, const session::ProcessSession::Delay& delay) {
  if (delay.holds_up_the_rest) {
    result_.paused_until = delay.until;
    driver_run_.must_end = true;
    return;
  }
  defer(flowfile, delay.until - start_);
}

void Lease::Run::handle_fault(const Siblings& flowfile, const std::exception_ptr& thrown) {
  store::Cursor& cursor = current_->cursor;
  try {
    std::rethrow_exception(thrown);
  } catch (...) {
    std::string reason = fault_in_flight();
    if (entry_->faults + 1 < max_faults) {
      put_back(Batch(flowfile),
               {.retries = entry_->retries, .faults = entry_->faults + 1, .cursor = {0, cursor.position}},
               pause_after_fault(entry_->faults));
    } else {
      session_.reject(flowfile, std::move(reason));
      if (!cursor.position.empty()) result_.transaction.finished_parents.push_back(flowfile[0].uuid());
    }
  }
  cursor = {cursor.taken + 1};
}

void Lease::Run::put_back(const Batch& batch, const store::QueueEntry& pattern, Duration pause) {
  current_->put_back += batch.load();
  put_back_.add(batch, pattern, pause);
}

}  // namespace sluice::processors
