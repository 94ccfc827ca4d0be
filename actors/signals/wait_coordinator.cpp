#include <algorithm>

#include <spdlog/logger.h>

#include <sluice/actors/signals/wait_coordinator.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/waiting/descendants/ancestor_page.hpp>

namespace sluice::signals {
namespace {

using Kind = QueueName::Kind;

constexpr std::size_t max_entry_flowfiles = 5000;
constexpr std::size_t max_warning_lines = 10;

std::map<std::string, waiting::WaitRules> rules_of(const store::Topology& topology) {
  std::map<std::string, waiting::WaitRules> rules;
  for (const store::Topology::ProcessorInfo& processor : topology.processors) {
    if (processor.wait) rules[processor.name] = *processor.wait;
  }
  return rules;
}

const char* reason_for(transactions::Drop::Kind kind) {
  if (kind == transactions::Drop::Kind::terminated) return "";
  return kind == transactions::Drop::Kind::expired ? "it expired in its queue" : "it was purged";
}

/// What each flowfile waits for is in the signals by now, and the committer needs only the flowfiles.
void join_siblings(std::vector<Arrival>& arrivals) {
  Batch all;
  for (Arrival& arrival : arrivals) all.append(std::move(arrival.flowfiles));
  std::vector<Arrival> joined;
  joined.reserve(all.groups().size());
  for (const Siblings& group : all.groups()) joined.push_back({{}, group});
  arrivals = std::move(joined);
}

std::optional<TimePoint> earlier(std::optional<TimePoint> one, std::optional<TimePoint> other) {
  return one && other ? std::min(one, other) : one ? one : other;
}

}  // namespace

WaitCoordinator::WaitCoordinator(const store::Store& store, const store::Topology& topology,
                                 transactions::QueueStates& queues, Duration signal_retention, Environment& environment,
                                 spdlog::logger& logger)
    : WaitCoordinator(store, topology, queues, signal_retention, environment, logger,
                      store::MembershipRecord::read(store)) {}

WaitCoordinator::WaitCoordinator(const store::Store& store, const store::Topology& topology,
                                 transactions::QueueStates& queues, Duration signal_retention, Environment& environment,
                                 spdlog::logger& logger, const std::optional<store::MembershipRecord>& membership)
    : topology_(topology),
      queues_(queues),
      logger_(logger),
      signal_table_(store, store::signals_prefix),
      descendant_table_(store, store::descendants_prefix),
      cluster_table_(store, store::cluster_prefix),
      signals_(signal_table_, environment, rules_of(topology), signal_retention),
      descendants_(descendant_table_, paths(), membership ? membership->self : 0,
                   membership ? membership->drain_target : 0),
      counts_descendants_(membership || !descendants_.is_empty()),
      is_in_cycle_(topology.processors.size()) {
  if (membership) router_.emplace(*membership, cluster_table_, topology, queues, signals_, descendants_);
  const session::Reachability shape = topology.shape();
  for (std::size_t index = 0; index < topology.processors.size(); ++index) {
    const store::Topology::ProcessorInfo& processor = topology.processors[index];
    if (processor.reassembles) upstream_[processor.name] = shape.leading_to(index);
    counts_descendants_ = counts_descendants_ || processor.reassembles || processor.awaits_descendants;
  }
  for (const Connection& connection : topology.connections) {
    if (shape.share_a_cycle(connection.from, connection.to)) is_in_cycle_[connection.from] = true;
  }
}

waiting::DescendantTracker::Paths WaitCoordinator::paths() {
  return {[this](const std::string& processor) { return upstream_.contains(processor); },
          [this](const QueueName& name, const std::string& merge) {
            const auto queue = queues_.all().find(name);
            // What is in a queue that the flow no longer has may yet be moved anywhere.
            if (queue == queues_.all().end() || !queue->second.processor) return true;
            const std::size_t processor = *queue->second.processor;
            if (name.kind == Kind::parked && name.name == merge) return static_cast<bool>(is_in_cycle_[processor]);
            return static_cast<bool>(upstream_.at(merge)[processor]);
          }};
}

bool WaitCoordinator::apply(transactions::Transaction& transaction, TimePoint now) {
  const session::Outcome& outcome = transaction.outcome;
  const bool had_sweep = signals_.has_sweep();
  waiting::SignalTable::Effects effects;
  if (router_) {
    router_->apply(transaction, now, effects);
  } else {
    if (!outcome.signal_updates.empty()) signals_.notify(outcome.signal_updates, now, effects);
    if (!outcome.arrivals.empty())
      signals_.arrive({topology_.processors[*transaction.node].name, now}, outcome.arrivals, now, effects);
  }
  join_siblings(transaction.outcome.arrivals);
  // The committer only notes that there were updates, and thousands would stay in memory until the commit.
  if (outcome.signal_updates.size() > 1) transaction.outcome.signal_updates = std::vector<SignalUpdate>(1);
  add_effects(effects, transaction);
  const std::size_t unparked = transaction.unparked.size();
  finish(transaction, now);
  return unparked < transaction.unparked.size() || !outcome.arrivals.empty() || !outcome.descendant_waits.empty() ||
         !effects.releases.empty() || !transaction.cluster.inbound.empty() || had_sweep != signals_.has_sweep();
}

void WaitCoordinator::deliver(const std::vector<waiting::Release>& releases, transactions::Transaction& transaction) {
  for (auto release = releases.begin(); release != releases.end();) {
    if (release->ticket) {
      router_->answer(*release++, transaction);
      continue;
    }
    const waiting::Release& first = *release;
    Batch batch;
    for (; release != releases.end() && !release->ticket && release->processor == first.processor &&
           release->relationship == first.relationship && batch.size() < max_entry_flowfiles;
         ++release) {
      batch.append(release->flowfiles);
    }
    transaction.deliver(queues_.at(Kind::inbox, first.processor), batch, {.relationship = first.relationship});
  }
}

void WaitCoordinator::add_effects(waiting::SignalTable::Effects& effects, transactions::Transaction& transaction) {
  deliver(effects.releases, transaction);
  for (waiting::ParkedFlowfiles& parked : effects.parked) {
    transaction.parked.emplace_back(&queues_.at(Kind::parked, parked.processor), std::move(parked.flowfiles));
  }
  for (waiting::ParkedFlowfiles& parked : effects.unparked) {
    transaction.unparked.emplace_back(&queues_.at(Kind::parked, parked.processor), std::move(parked.flowfiles));
  }
  const std::size_t shown = std::min(effects.warnings.size(), max_warning_lines);
  for (std::size_t line = 0; line < shown; ++line) logger_.warn("{}", printable(effects.warnings[line]));
  if (shown < effects.warnings.size()) logger_.warn("and {} more such signals", effects.warnings.size() - shown);
}

void WaitCoordinator::add_effects(waiting::DescendantTracker::Effects& effects,
                                  transactions::Transaction& transaction) {
  waiting::SignalTable::Effects moves{.releases = std::move(effects.releases), .unparked = std::move(effects.unparked)};
  add_effects(moves, transaction);
  for (const auto& [merge, split] : effects.exhausted) {
    transaction.deliver(queues_.at(Kind::inbox, merge), {}, {.notice = {{Gathering::Notice::Kind::exhausted, split}}});
  }
  for (auto& [home, changes] : effects.remote_changes)
    transaction.cluster.outbound.push_back({home, transactions::message::Moves{std::move(changes)}});
}

void WaitCoordinator::count(transactions::Transaction& transaction, TimePoint now) {
  if (router_) router_->count_payloads(transaction);
  Batch awaiting;
  transaction.outcome.descendant_waits = waiting::join_siblings(std::move(transaction.outcome.descendant_waits));
  for (const session::DescendantWait& wait : transaction.outcome.descendant_waits) {
    const store::Topology::ProcessorInfo& processor = topology_.processors[*transaction.node];
    descendants_.begin(processor.name, processor.ignored_failures, wait, now);
    awaiting.append(wait.flowfile);
  }
  if (!awaiting.empty()) {
    transaction.parked.emplace_back(&queues_.at(Kind::parked, topology_.processors[*transaction.node].name),
                                    std::move(awaiting));
  }
  for (const LineageOrigin& origin : transaction.outcome.origins) {
    if (origin.is_followed) descendants_.open_split(origin);
  }
  for (const Uuid& parent : transaction.finished_parents) descendants_.close_split(parent);
  for (const transactions::InputProgress& progress : transaction.progress)
    descendants_.move(progress.queue->name, progress.taken, -1);
  for (const auto& [queue, batch] : transaction.parked) descendants_.move(queue->name, batch, 1);
  for (const transactions::Drop& drop : transaction.drops) {
    descendants_.end({drop.processor, drop.relationship, reason_for(drop.kind), now}, drop.batch,
                     drop.kind != transactions::Drop::Kind::terminated, 1);
  }
  const auto count_dead = [&](const store::DeadLetters& letters, int sign) {
    descendants_.end({letters.processor, letters.relationship, letters.reason, now}, *letters.batch, true, sign);
  };
  for (const store::DeadLetters& letters : transaction.dead_letters) count_dead(letters, 1);
  for (const transactions::DeadLetterRemoval& removal : transaction.dead_letter_removals) {
    if (removal.is_replay) count_dead(removal.taken, -1);
  }

  // A release moves flowfiles too, which may in turn end a wait for their ancestor.
  std::size_t deliveries = 0;
  std::size_t unparked = 0;
  do {
    for (; deliveries < transaction.deliveries.size(); ++deliveries) {
      const transactions::Delivery& delivery = transaction.deliveries[deliveries];
      descendants_.move(delivery.queue->name, *delivery.entry.batch, 1);
    }
    for (; unparked < transaction.unparked.size(); ++unparked) {
      descendants_.move(transaction.unparked[unparked].first->name, transaction.unparked[unparked].second, -1);
    }
    waiting::DescendantTracker::Effects effects = descendants_.apply_changes();
    add_effects(effects, transaction);
  } while (unparked < transaction.unparked.size());
}

void WaitCoordinator::finish(transactions::Transaction& transaction, TimePoint now) {
  if (counts_descendants_) count(transaction, now);
  for (store::StagedTable* table : {&signal_table_, &descendant_table_, &cluster_table_}) {
    if (store::StagedChanges staged = table->take_changes(); staged.committed)
      transaction.tables.push_back(std::move(staged));
  }
}

std::optional<TimePoint> WaitCoordinator::next_work(TimePoint from) const {
  if (signals_.has_backlog()) return TimePoint{};
  std::optional<TimePoint> sweep = signals_.next_sweep();
  if (sweep < from) sweep.reset();
  return earlier(earlier(signals_.next_deadline(from), descendants_.next_deadline(from)), sweep);
}

transactions::Transaction WaitCoordinator::work(TimePoint from, TimePoint now) {
  const auto is_due = [&](std::optional<TimePoint> time) { return time && *time <= now; };
  transactions::Transaction transaction;
  waiting::SignalTable::Effects effects;
  if (signals_.has_backlog()) {
    signals_.release_backlog(now, effects);
  } else if (is_due(signals_.next_deadline(from))) {
    signals_.expire(from, now, effects);
  } else if (is_due(descendants_.next_deadline(from))) {
    waiting::DescendantTracker::Effects expired = descendants_.expire(from, now);
    add_effects(expired, transaction);
  } else if (is_due(signals_.next_sweep())) {
    signals_.sweep(now, effects);
  }
  add_effects(effects, transaction);
  finish(transaction, now);
  return transaction;
}

void WaitCoordinator::forget_committed() {
  signals_.free_memory();
  signal_table_.forget_committed();
  descendant_table_.forget_committed();
  cluster_table_.forget_committed();
}

}  // namespace sluice::signals
