#include <algorithm>

#include <spdlog/logger.h>

#include <sluice/actors/processors/output_router.hpp>
#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/model/failure_marks.hpp>
#include <sluice/flows/model/redactor.hpp>
#include <sluice/flows/sdk/dropped.hpp>
#include <sluice/flows/sdk/failure_names.hpp>

namespace sluice::processors {
namespace {

std::uint64_t room_under(std::uint64_t limit, std::uint64_t used, std::uint64_t most) {
  return limit == 0 ? most : std::min(most, limit - std::min(limit, used));
}

std::string describe(const FlowFile& flowfile, const Flow& flow) {
  const FlowFile shown = flow.redactor ? flow.redactor->flowfile(flowfile) : flowfile;
  return fmt::format("'{}' ({})", printable(shown.get("filename").text()), flowfile.uuid().text());
}

/// Flowfiles that fail one by one each have rows of their own, and keep the columns of all their siblings alive.
Batch gathered(const Batch& failed) {
  return failed.groups().size() > 1 || failed.is_sparse() ? failed.compacted() : failed;
}

/// The last reason that the processor gave for a penalty on the relationship, if any.
session::TroubleCause penalty_reason(const session::Outcome& outcome, std::size_t relationship) {
  const auto found = std::find_if(outcome.penalties.rbegin(), outcome.penalties.rend(),
                                  [&](const session::Penalty& it) { return it.relationship.index == relationship; });
  return found != outcome.penalties.rend() ? session::TroubleCause{found->reason, found->public_part}
                                           : session::TroubleCause{};
}

std::vector<const transactions::QueueState*> queues_in_loops_with(const runtime::Runtime& runtime, std::size_t node) {
  std::vector<const transactions::QueueState*> queues;
  for (const Connection& connection : runtime.flow.connections) {
    if (runtime.shape.share_a_cycle(node, connection.from) && runtime.shape.share_a_cycle(node, connection.to))
      queues.push_back(&runtime.queues.at(QueueName::Kind::connection, connection.name));
  }
  return queues;
}

}  // namespace

OutputRouter::OutputRouter(runtime::Runtime& runtime, std::size_t node, const session::ProcessorProfile& profile,
                           spdlog::logger& logger, RetryLoopDetector& loops)
    : runtime_(runtime),
      node_(runtime.flow.nodes[node]),
      is_merge_(profile.gathers && !profile.is_sink),
      logger_(logger),
      loops_(loops) {
  for (const Route& route : node_.routes) {
    for (const std::size_t index : route.connections) {
      const Connection& connection = runtime.flow.connections[index];
      transactions::QueueState& state = runtime.producer_queue_of(index);
      state.is_given_up = false;
      const bool in_cycle = runtime.shape.share_a_cycle(connection.from, connection.to);
      queues_[index] = {&state, &connection, in_cycle, in_cycle && is_endless_loop(runtime.flow, connection),
                        state.load()};
    }
  }
  const bool is_in_loop = std::ranges::any_of(queues_, [](const auto& entry) { return entry.second.in_cycle; });
  loops_.set_queues(is_in_loop ? queues_in_loops_with(runtime, node) : std::vector<const transactions::QueueState*>());
}

void OutputRouter::set_open_paths(const std::vector<bool>& has_open_path) {
  const bool any =
      std::ranges::any_of(queues_, [&](const auto& it) { return has_open_path[it.second.connection->to]; });
  for (auto& [index, queue] : queues_) queue.overflows = any && !has_open_path[queue.connection->to];
}

void OutputRouter::narrow(Load& room, const Queue& queue, bool from_cycle, std::uint64_t reserved) {
  if (queue.overflows || (from_cycle && queue.in_cycle)) return;
  room = {room_under(queue.connection->max_count, queue.outstanding.count + reserved, room.count),
          room_under(queue.connection->max_size.bytes, queue.outstanding.bytes, room.bytes)};
  if (room.bytes == 0) room = {};
}

Load OutputRouter::room(bool from_cycle, std::uint64_t reserved) const {
  Load room = runtime::max_batch;
  for (const auto& [index, queue] : queues_) narrow(room, queue, from_cycle, reserved);
  return room;
}

std::vector<std::uint64_t> OutputRouter::room_by_relationship(bool from_cycle) const {
  std::vector<std::uint64_t> rooms;
  for (const Route& route : node_.routes) {
    Load room = runtime::max_batch;
    for (const std::size_t index : route.connections) narrow(room, queues_.at(index), from_cycle, 0);
    rooms.push_back(room.count);
  }
  return rooms;
}

std::optional<Duration> OutputRouter::penalty_for(const Route& route, const session::Outcome& outcome) const {
  std::optional<Duration> longest;
  for (const session::Penalty& penalty : outcome.penalties) {
    if (&node_.routes[penalty.relationship.index] != &route) continue;
    longest = std::max(longest.value_or(Duration{}), penalty.duration.value_or(node_.penalty));
  }
  return longest;
}

void OutputRouter::note_round(const Queue& queue, const Batch& batch, const RetryLoopDetector::Round& round) {
  loops_.note_round(batch, round);
  if (round.is_endless && runtime_.sources == Sources::single_pass)
    queue.state->is_given_up = loops_.has_given_up(round.now);
}

void OutputRouter::deliver(const Route& route, const Batch& batch, transactions::Transaction& transaction,
                           std::optional<Duration> asked, std::string_view reason, std::string_view public_part) {
  if (route.disposition == Disposition::terminated) {
    return transaction.drops.push_back({transactions::Drop::Kind::terminated, node_.name, route.relationship, batch});
  }
  for (const std::size_t index : route.connections) {
    Batch clones;
    if (index != route.connections.front()) {
      // Notify recognizes a replayed flowfile by the high half of its seed, so a replay that is cloned here must get
      // the same half.
      Cloner cloner({digest(runtime_.flow.connections[index].name).high, runtime_.environment.random_uuid().low});
      for (Siblings group : batch.groups()) {
        group.traits = cloner.clone(group.traits, transaction.outcome.origins);
        clones.append(std::move(group));
      }
    }
    Queue& queue = queues_.at(index);
    if (!queue.in_cycle && leads_into_cycle(route)) {
      // The copy that stays in a retry loop decides whether the flowfile has failed in the end.
      const auto is_in_loop = [&](const std::string& processor) {
        const std::optional<std::size_t> node = runtime_.flow.find(processor);
        return node && runtime_.shape.share_a_cycle(*node, queue.connection->from);
      };
      if (auto unmarked = without_marks(clones.empty() ? batch : clones, is_in_loop)) clones = *std::move(unmarked);
    }
    const Batch& whole = clones.empty() ? batch : clones;
    queue.outstanding += whole.load();

    // Without a penalty, a flowfile that fails into a loop would spin.
    std::optional<Duration> penalty = asked;
    const bool fails_into_loop = (queue.in_cycle && is_named_failure(route.relationship)) ||
                                 (queue.is_endless_loop && node_.spec_of(route).is_penalized_in_loop);
    if (!penalty && fails_into_loop) penalty = node_.penalty;
    std::optional<TimePoint> due;
    if (penalty) {
      const TimePoint now = runtime_.environment.now();
      due = now + *penalty;
      if (queue.in_cycle && !node_.spec_of(route).counts_retries) {
        note_round(queue, whole, {route.relationship, reason, queue.is_endless_loop, now, *due, public_part});
      }
    }

    // A queue entry goes to one task, so a consumer with several tasks gets several entries.
    const std::size_t tasks = runtime_.flow.nodes[queue.connection->to].tasks;
    if (tasks == 1 && !whole.empty()) {
      transaction.deliver(*queue.state, whole, {}, due);
      continue;
    }
    const std::size_t share = (whole.size() + tasks - 1) / tasks;
    for (std::size_t first = 0; first < whole.size(); first += share) {
      transaction.deliver(*queue.state, whole.part(first, share), {}, due);
    }
  }
}

bool OutputRouter::leads_into_cycle(const Route& route) const {
  return std::ranges::any_of(route.connections, [&](std::size_t index) { return queues_.at(index).in_cycle; });
}

std::optional<Batch> OutputRouter::marked(const Route& route, const Batch& batch, std::string_view reason) const {
  return marked_after({node_.name, route.relationship, reason, is_merge_, node_.counts_as_failure(route)}, batch,
                      runtime_.environment);
}

void OutputRouter::add_dead_letters(std::string relationship, std::string reason, const Batch& batch,
                                    transactions::Transaction& transaction) const {
  transaction.dead_letters.push_back({node_.name, std::move(relationship), std::move(reason),
                                      runtime_.environment.time_of_day(), std::make_shared<Batch>(gathered(batch))});
}

void OutputRouter::dispatch(transactions::Transaction& transaction, std::span<const PartlyPenalized> partly_penalized) {
  std::erase_if(transaction.outcome.failures, [&](const session::Failure& unrouted) {
    if (unrouted.relationship != dropped) return false;
    transaction.drops.push_back({transactions::Drop::Kind::terminated, node_.name, {}, Batch(unrouted.flowfiles)});
    return true;
  });
  const session::Outcome& outcome = transaction.outcome;
  for (std::size_t index = 0; index < outcome.sent.size(); ++index) {
    const Route& route = node_.routes[index];
    if (outcome.sent[index].empty()) continue;
    if (route.disposition == Disposition::terminated || route.disposition == Disposition::connected) {
      const session::TroubleCause reason = penalty_reason(outcome, index);
      const auto send = [&](const Batch& batch, std::optional<Duration> penalty) {
        if (batch.empty()) return;
        const std::optional<Batch> changed = marked(route, batch, reason.text);
        deliver(route, changed ? *changed : batch, transaction, penalty, reason.text, reason.public_part);
      };
      const auto parts = std::ranges::find(partly_penalized, index, &PartlyPenalized::relationship);
      const bool is_divided = parts != partly_penalized.end();
      if (is_divided) send(parts->others, std::nullopt);
      send(is_divided ? parts->penalized : outcome.sent[index], penalty_for(route, outcome));
    } else {
      add_dead_letters(route.relationship, fmt::format("it went to '{}', which is not connected", route.relationship),
                       outcome.sent[index], transaction);
    }
  }

  if (!outcome.added_to_state.empty() || !outcome.removed_from_state.empty()) {
    transactions::QueueState& parking = runtime_.queues.at(QueueName::Kind::parked, node_.name);
    transaction.parked.emplace_back(&parking, outcome.added_to_state);
    transaction.unparked.emplace_back(&parking, outcome.removed_from_state);
  }

  Batch routed;
  const session::Failure* first_routed = nullptr;
  for (auto failure = outcome.failures.begin(); failure != outcome.failures.end();) {
    Batch alike;
    const session::Failure& first = *failure;
    for (; failure != outcome.failures.end() && failure->reason == first.reason &&
           failure->relationship == first.relationship;
         ++failure) {
      alike.append(failure->flowfiles);
    }
    if (!first.relationship || node_.routes[first.relationship->index].disposition == Disposition::dead_letter) {
      add_dead_letters(first.relationship ? node_.routes[first.relationship->index].relationship : "failure",
                       first.reason, alike, transaction);
    } else {
      routed.append(marked(node_.routes[first.relationship->index], alike, first.reason).value_or(alike));
      if (first_routed == nullptr) first_routed = &first;
    }
  }

  // One line a run, however many failed.
  if (first_routed != nullptr) {
    const Route& route = node_.routes[first_routed->relationship->index];
    deliver(route, gathered(routed), transaction, penalty_for(route, outcome), first_routed->reason);
    logger_.warn("{}: {} to failure, the first being {}: {}", node_.name, routed.size(),
                 describe(first_routed->flowfiles[0], runtime_.flow), printable(first_routed->reason));
  }
  loops_.note_run(transaction);
  if (!transaction.dead_letters.empty()) {
    std::size_t count = 0;
    for (const store::DeadLetters& dead_letters : transaction.dead_letters) count += dead_letters.batch->size();
    const store::DeadLetters& first = transaction.dead_letters.front();
    logger_.error("{}: {} to the dead letters, the first being {}: {}", node_.name, count,
                  describe(first.batch->groups().front()[0], runtime_.flow), printable(first.reason));
  }
}

}  // namespace sluice::processors
