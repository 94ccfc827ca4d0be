#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include <sluice/actors/processors/retry_loop_detector.hpp>
#include <sluice/flows/sdk/failure_names.hpp>

namespace sluice::processors {
namespace {

constexpr std::size_t sample_size = 100;

/// A loop with a way out is given more rounds, since it is likely to count them.
constexpr std::uint64_t rounds_to_report_endless = 2;
constexpr std::uint64_t rounds_to_report_other = 10;

constexpr std::uint64_t rounds_to_give_up = 3;
constexpr Duration time_to_give_up = std::chrono::seconds(10);

constexpr Duration time_to_forget = std::chrono::seconds(10);

bool always_leads_to(const Flow& flow, std::size_t node, std::size_t goal, std::vector<bool>& is_visited) {
  if (node == goal) return true;
  if (is_visited[node]) return false;
  is_visited[node] = true;
  const auto& routes = flow.nodes[node].routes;
  const auto is_usual = [](const Route& route) { return !is_named_failure(route.relationship); };
  if (std::ranges::count_if(routes, is_usual) != 1) return false;
  return std::ranges::any_of(std::ranges::find_if(routes, is_usual)->connections, [&](std::size_t index) {
    return always_leads_to(flow, flow.connections[index].to, goal, is_visited);
  });
}

}  // namespace

bool is_endless_loop(const Flow& flow, const Connection& connection) {
  std::vector<bool> is_visited(flow.nodes.size());
  return always_leads_to(flow, connection.to, connection.from, is_visited);
}

void RetryLoopDetector::set_queues(std::vector<const transactions::QueueState*> queues) {
  const std::lock_guard lock(mutex_);
  queues_ = std::move(queues);
}

/// A flowfile that is late in coming back has expired, been purged or left the loop elsewhere, unless it may still be
/// queued behind others.
void RetryLoopDetector::forget_missing(TimePoint now) {
  std::uint64_t queued = 0;
  for (const transactions::QueueState* queue : queues_) queued += queue->count;
  std::erase_if(tracked_, [&](const auto& entry) {
    const Tracked& it = entry.second;
    return it.due + time_to_forget < now && returns_ - it.returns_before >= 2 * queued;
  });
}

template <class Visit>
void RetryLoopDetector::for_each_tracked(const Batch& batch, Visit visit) {
  for (const Siblings& group : batch.groups()) {
    for (const Row& row : group.rows()) {
      const auto found = tracked_.find({group.traits->entered, row.serial, row.offset});
      if (found != tracked_.end()) visit(found);
    }
  }
}

void RetryLoopDetector::note_round(const Batch& batch, const Round& round) {
  const std::lock_guard lock(mutex_);
  for (const Siblings& group : batch.groups()) {
    for (const Row& row : group.rows()) {
      if (tracked_.size() == sample_size) break;
      tracked_.try_emplace({group.traits->entered, row.serial, row.offset}, Tracked{.since = round.now});
    }
  }
  for_each_tracked(batch, [&](auto found) {
    Tracked& it = found->second;
    if (it.due <= round.now) ++it.rounds;
    it.due = round.due;
    it.last_run = run_;
    it.returns_before = returns_;
    it.is_endless = round.is_endless;
    it.relationship = round.relationship;
    it.reason = round.reason;
    it.public_part = round.public_part;
  });
  forget_missing(round.now);
}

void RetryLoopDetector::note_run(const transactions::Transaction& transaction) {
  const std::lock_guard lock(mutex_);
  if (tracked_.empty()) return;
  for (const transactions::Delivery& delivery : transaction.deliveries) {
    if (!delivery.is_retry) continue;
    for_each_tracked(*delivery.entry.batch, [&](auto found) {
      found->second.last_run = run_;
      found->second.due = delivery.entry.due().value_or(found->second.due);
    });
  }
  for (const transactions::InputProgress& progress : transaction.progress) {
    if (std::ranges::count(queues_, progress.queue) > 0) returns_ += progress.taken.size();
    for_each_tracked(progress.taken, [&](auto found) {
      if (found->second.last_run != run_) tracked_.erase(found);
    });
  }
  ++run_;
}

bool RetryLoopDetector::has_given_up(TimePoint now) const {
  const std::lock_guard lock(mutex_);
  return std::ranges::all_of(tracked_, [&](const auto& entry) {
    const Tracked& it = entry.second;
    return !it.is_endless || (it.rounds >= rounds_to_give_up && now - it.since >= time_to_give_up);
  });
}

std::optional<session::TroubleCause> RetryLoopDetector::trouble(TimePoint now) {
  const std::lock_guard lock(mutex_);
  forget_missing(now);
  for (const auto& [identity, it] : tracked_) {
    if (it.rounds < (it.is_endless ? rounds_to_report_endless : rounds_to_report_other)) continue;
    return session::TroubleCause{fmt::format("flowfiles take '{}' again and again, and that leads back to it{}{}",
                                             it.relationship, it.reason.empty() ? "" : ": ", it.reason),
                                 it.public_part};
  }
  return std::nullopt;
}

}  // namespace sluice::processors
