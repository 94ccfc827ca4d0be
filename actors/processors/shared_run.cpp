#include <algorithm>
#include <iterator>
#include <limits>
#include <utility>

#include <sluice/actors/processors/shared_run.hpp>
#include <sluice/flows/base/ordered_effects.hpp>
#include <sluice/flows/session/process_session.hpp>

namespace sluice::processors {
namespace {

template <class Item>
void move_to_end(std::vector<Item>& to, std::vector<Item>& from) {
  to.insert(to.end(), std::make_move_iterator(from.begin()), std::make_move_iterator(from.end()));
}

/// A processor that is shared has no state, and neither signals nor parks.
void append(session::Outcome& outcome, session::Outcome& next) {
  for (std::size_t index = 0; index < outcome.sent.size(); ++index) outcome.sent[index].append(next.sent[index]);
  move_to_end(outcome.failures, next.failures);
  move_to_end(outcome.penalties, next.penalties);
  move_to_end(outcome.after_commit, next.after_commit);
  move_to_end(outcome.origins, next.origins);
  move_to_end(outcome.joins, next.joins);
}

/// As in any run, only the last flowfile may take the output past the room.
bool fits(const RunCost& before, const RunCost& next, const Load& room) {
  Load sent = before.sent;
  if (sent.count >= room.count || sent.bytes >= room.bytes) return false;
  sent += next.sent;
  return next.flowfiles == 1 || (sent.count <= room.count && sent.bytes <= room.bytes);
}

}  // namespace

SharedRun::SharedRun(const SharingPlan& plan, const Driver& driver, const session::StepContext& context,
                     std::span<const char> retried, Batch input)
    : plan_(plan),
      driver_(driver),
      context_(context),
      retried_(retried),
      input_(std::move(input)),
      gap_(input_.size()) {
  std::size_t start = 0;
  for (const Siblings& group : input_.groups()) group_starts_.push_back(std::exchange(start, start + group.count));
  first_claim_ = claim_chunk(parts_.emplace_back(Part{0, 0, input_.size()}));
  for (const session::StepContext& helper : plan.helpers) {
    if (plan.is_simulated) {
      help(helper);
    } else {
      helpers_.emplace_back(*context.executor, [this, &helper] { help(helper); });
    }
  }
}

std::size_t SharedRun::claim_chunk(Part& part) {
  const std::lock_guard lock(mutex_);
  const std::size_t count = part.first >= gap_ ? 0 : std::min(plan_.chunk, part.end - part.unclaimed);
  part.unclaimed += count;
  return count;
}

std::size_t SharedRun::claim() {
  if (first_claim_ > 0) return std::exchange(first_claim_, 0);
  const std::size_t count = claim_chunk(parts_.front());
  return count > 0 || is_helped() ? count : std::numeric_limits<std::size_t>::max();
}

bool SharedRun::is_helped() {
  const std::lock_guard lock(mutex_);
  return parts_.size() > 1;
}

SharedRun::Part* SharedRun::take_over() {
  const std::lock_guard lock(mutex_);
  const auto left_of = [&](const Part& part) { return part.end > gap_ ? 0 : part.end - part.unclaimed; };
  const auto longest = std::ranges::max_element(parts_, {}, left_of);
  const std::size_t left = left_of(*longest);
  if (left < plan_.chunk || memory_bytes_ >= context_.memory_bytes) return nullptr;
  const std::size_t first = longest->unclaimed + left / 2;
  Part& part = *parts_.insert(std::next(longest), Part{first, first, longest->end});
  longest->end = first;
  return &part;
}

Siblings SharedRun::siblings_at(std::size_t position, std::size_t most) const {
  const auto start = std::prev(std::ranges::upper_bound(group_starts_, position));
  const Siblings& group = input_.groups()[static_cast<std::size_t>(start - group_starts_.begin())];
  return group.part(position - *start, std::min(most, group.count - (position - *start)));
}

/// Leaves the part without results if they cannot be used.
void SharedRun::process(Part& part, const session::StepContext& context) {
  const TimePoint start = context.environment.now();
  const OrderedEffectScope effects(true);
  session::ProcessSession session(context);
  session.retry(retried_);
  RunResult unused_result;
  std::unique_ptr<Resumable::Job> no_job;
  std::string no_position;
  DriverRun run{session, unused_result, no_job};

  std::size_t position = part.first;
  for (std::size_t claimed = 0; !run.must_end;) {
    if (claimed == 0 && context.environment.now() - start <= plan_.time_limit) claimed = claim_chunk(part);
    if (claimed == 0) break;
    std::size_t done = 0;
    try {
      driver_.process(run, siblings_at(position, claimed), no_position, done);
    } catch (...) {
      run.must_end = true;  // the next run meets the same flowfile, and deals with what it throws
    }
    position += done;
    claimed -= done;
    run.must_end = run.must_end || session.take_delay() || session.room() == 0 || context.stop.stop_requested();
  }
  context.content.flush();
  if (effects.was_announced() || !session.take_retried().batch.empty()) return;
  const RunCost cost{position - part.first, context.environment.now() - start, session.fullest(),
                     session.memory_bytes()};
  part.outcome = session.finish();
  part.cost = cost;
}

void SharedRun::help(session::StepContext context) noexcept {
  context.executor = nullptr;
  try {
    while (Part* part = take_over()) {
      process(*part, context);
      const std::lock_guard lock(mutex_);
      memory_bytes_ += part->cost.memory_bytes;
      const std::size_t reached = part->first + part->cost.flowfiles;
      if (reached < part->end) gap_ = std::min(gap_, reached);
    }
  } catch (...) {
    return;  // the part has no results, and the run's own thread meets the same trouble in its turn
  }
}

void SharedRun::close() {
  {
    const std::lock_guard lock(mutex_);
    gap_ = 0;
  }
  helpers_.clear();
}

void SharedRun::finish(session::Outcome& outcome, RunCost& cost) {
  std::unique_lock lock(mutex_);
  const bool has_reached_next_part = parts_.size() > 1 && cost.flowfiles == parts_.front().end;
  lock.unlock();
  if (!has_reached_next_part) return close();
  help(context_);
  helpers_.clear();
  for (auto part = std::next(parts_.begin()); part != parts_.end(); ++part) {
    if (part->first != cost.flowfiles || part->cost.flowfiles == 0 || !fits(cost, part->cost, context_.room)) return;
    append(outcome, part->outcome);
    cost.flowfiles += part->cost.flowfiles;
    cost.time += part->cost.time;
    cost.sent += part->cost.sent;
    cost.memory_bytes += part->cost.memory_bytes;
  }
}

}  // namespace sluice::processors
