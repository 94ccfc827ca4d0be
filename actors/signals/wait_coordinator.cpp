#include <algorithm>

#include <spdlog/logger.h>

#include <sluice/actors/signals/wait_coordinator.hpp>
#include <sluice/flows/base/text.hpp>

namespace sluice::signals {
namespace {

using Kind = QueueName::Kind;

constexpr std::size_t max_parcel_count = 5000;
constexpr std::size_t max_warning_lines = 10;

std::map<std::string, waiting::WaitRules> rules_of(const store::Topology& topology) {
  std::map<std::string, waiting::WaitRules> rules;
  for (const store::Topology::ProcessorInfo& station : topology.processors) {
    if (station.wait) rules[station.name] = *station.wait;
  }
  return rules;
}

const char* reason_for(transactions::Drop::Kind kind) {
  if (kind == transactions::Drop::Kind::terminated) return "";
  return kind == transactions::Drop::Kind::expired ? "it expired in its queue" : "it was purged";
}

std::optional<TimePoint> earlier(std::optional<TimePoint> one, std::optional<TimePoint> other) {
  return one && other ? std::min(one, other) : one ? one : other;
}

}  // namespace

WaitCoordinator::WaitCoordinator(const store::Store& store, const store::Topology& topology,
                                 transactions::QueueStates& places, Duration signal_retention, spdlog::logger& logger)
    : WaitCoordinator(store, topology, places, signal_retention, logger, store::MembershipRecord::read(store)) {}

WaitCoordinator::WaitCoordinator(const store::Store& store, const store::Topology& topology,
                                 transactions::QueueStates& places, Duration signal_retention, spdlog::logger& logger,
                                 const std::optional<store::MembershipRecord>& standing)
    : topology_(topology),
      places_(places),
      logger_(logger),
      signal_table_(store, store::signals_prefix),
      census_table_(store, store::descendants_prefix),
      cluster_table_(store, store::cluster_prefix),
      book_(signal_table_, rules_of(topology), signal_retention),
      census_(census_table_, paths(), standing ? standing->self : 0, standing ? standing->drain_target : 0),
      counts_descendants_(standing || !census_.is_empty()),
      is_in_cycle_(topology.processors.size()) {
  if (standing) exchange_.emplace(*standing, cluster_table_, topology, places, book_, census_);
  const session::Reachability shape = topology.shape();
  for (std::size_t index = 0; index < topology.processors.size(); ++index) {
    const store::Topology::ProcessorInfo& station = topology.processors[index];
    if (station.reassembles) upstream_[station.name] = shape.leading_to(index);
    counts_descendants_ = counts_descendants_ || station.reassembles || station.awaits_descendants;
  }
  for (const Connection& connection : topology.connections) {
    if (shape.share_a_cycle(connection.from, connection.to)) is_in_cycle_[connection.from] = true;
  }
}

waiting::DescendantTracker::Paths WaitCoordinator::paths() {
  return {[this](const std::string& processor) { return upstream_.contains(processor); },
          [this](const QueueName& name, const std::string& merge) {
            const auto place = places_.all().find(name);
            // What is in a queue that the flow no longer has may yet be moved anywhere.
            if (place == places_.all().end() || !place->second.processor) return true;
            const std::size_t station = *place->second.processor;
            if (name.kind == Kind::parked && name.name == merge) return static_cast<bool>(is_in_cycle_[station]);
            return static_cast<bool>(upstream_.at(merge)[station]);
          }};
}

bool WaitCoordinator::apply(transactions::Transaction& transaction, TimePoint now) {
  const session::Outcome& outcome = transaction.outcome;
  const bool had_sweep = book_.has_sweep();
  waiting::SignalTable::Effects effects;
  if (exchange_) {
    exchange_->apply(transaction, now, effects);
  } else {
    if (!outcome.signal_updates.empty()) book_.notify(outcome.signal_updates, now, effects);
    for (const Arrival& arrival : outcome.arrivals) {
      book_.arrive({topology_.processors[*transaction.node].name, arrival.waiter, arrival.flowfiles, now}, now,
                   effects);
    }
  }
  add_effects(effects, transaction);
  const std::size_t unparked = transaction.unparked.size();
  finish(transaction, now);
  return unparked < transaction.unparked.size() || !outcome.arrivals.empty() || !outcome.descendant_waits.empty() ||
         !effects.releases.empty() || !transaction.cluster.inbound.empty() || had_sweep != book_.has_sweep();
}

void WaitCoordinator::deliver(const std::vector<waiting::Release>& releases, transactions::Transaction& transaction) {
  for (auto release = releases.begin(); release != releases.end();) {
    if (release->ticket) {
      exchange_->answer(*release++, transaction);
      continue;
    }
    const waiting::Release& first = *release;
    Batch batch;
    for (; release != releases.end() && !release->ticket && release->processor == first.processor &&
           release->relationship == first.relationship && batch.size() < max_parcel_count;
         ++release) {
      batch.append(release->flowfiles);
    }
    transaction.deliver(places_.at(Kind::inbox, first.processor), batch, {.relationship = first.relationship});
  }
}

void WaitCoordinator::add_effects(waiting::SignalTable::Effects& effects, transactions::Transaction& transaction) {
  deliver(effects.releases, transaction);
  for (const waiting::ParkedFlowfiles& stay : effects.parked) {
    transaction.parked.emplace_back(&places_.at(Kind::parked, stay.processor), Batch(stay.flowfiles));
  }
  for (const waiting::ParkedFlowfiles& stay : effects.unparked) {
    transaction.unparked.emplace_back(&places_.at(Kind::parked, stay.processor), Batch(stay.flowfiles));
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
    transaction.deliver(places_.at(Kind::inbox, merge), {}, {.notice = {{Gathering::Notice::Kind::exhausted, split}}});
  }
  for (auto& [home, tally] : effects.remote_changes)
    transaction.cluster.outbound.push_back({home, transactions::message::Moves{std::move(tally)}});
}

void WaitCoordinator::count(transactions::Transaction& transaction, TimePoint now) {
  if (exchange_) exchange_->count_payloads(transaction);
  for (const session::DescendantWait& vigil : transaction.outcome.descendant_waits) {
    const store::Topology::ProcessorInfo& station = topology_.processors[*transaction.node];
    census_.begin(station.name, station.ignored_failures, vigil, now);
    transaction.parked.emplace_back(&places_.at(Kind::parked, station.name), Batch(vigil.flowfile));
  }
  for (const LineageOrigin& birth : transaction.outcome.origins) {
    if (birth.is_followed) census_.open_split(birth);
  }
  for (const Uuid& parent : transaction.finished_parents) census_.close_split(parent);
  for (const transactions::InputProgress& progress : transaction.progress)
    census_.move(progress.queue->name, progress.taken, -1);
  for (const auto& [place, batch] : transaction.parked) census_.move(place->name, batch, 1);
  for (const transactions::Drop& ending : transaction.drops) {
    census_.end({ending.processor, ending.relationship, reason_for(ending.kind), now}, ending.batch,
                ending.kind != transactions::Drop::Kind::terminated, 1);
  }
  const auto note_dead = [&](const store::DeadLetters& letters, int sign) {
    census_.end({letters.processor, letters.relationship, letters.reason, now}, *letters.batch, true, sign);
  };
  for (const store::DeadLetters& letters : transaction.dead_letters) note_dead(letters, 1);
  for (const transactions::DeadLetterRemoval& exhumation : transaction.dead_letter_removals) {
    if (exhumation.is_replay) note_dead(exhumation.taken, -1);
  }

  // A release is a move as well, for an outer wait.
  std::size_t deliveries = 0;
  std::size_t unparked = 0;
  do {
    for (; deliveries < transaction.deliveries.size(); ++deliveries) {
      const transactions::Delivery& delivery = transaction.deliveries[deliveries];
      census_.move(delivery.queue->name, *delivery.entry.batch, 1);
    }
    for (; unparked < transaction.unparked.size(); ++unparked) {
      census_.move(transaction.unparked[unparked].first->name, transaction.unparked[unparked].second, -1);
    }
    waiting::DescendantTracker::Effects effects = census_.apply_changes();
    add_effects(effects, transaction);
  } while (unparked < transaction.unparked.size());
}

void WaitCoordinator::finish(transactions::Transaction& transaction, TimePoint now) {
  if (counts_descendants_) count(transaction, now);
  for (store::StagedTable* table : {&signal_table_, &census_table_, &cluster_table_}) {
    if (store::StagedChanges staged = table->take_changes(); staged.committed)
      transaction.tables.push_back(std::move(staged));
  }
}

std::optional<TimePoint> WaitCoordinator::next_work(TimePoint from) const {
  if (book_.has_backlog()) return TimePoint{};
  std::optional<TimePoint> sweep = book_.next_sweep();
  if (sweep < from) sweep.reset();
  return earlier(earlier(book_.next_deadline(from), census_.next_deadline(from)), sweep);
}

transactions::Transaction WaitCoordinator::work(TimePoint from, TimePoint now) {
  const auto is_due = [&](std::optional<TimePoint> time) { return time && *time <= now; };
  transactions::Transaction transaction;
  waiting::SignalTable::Effects effects;
  if (book_.has_backlog()) {
    book_.release_backlog(now, effects);
  } else if (is_due(book_.next_deadline(from))) {
    book_.expire(from, now, effects);
  } else if (is_due(census_.next_deadline(from))) {
    waiting::DescendantTracker::Effects expired = census_.expire(from, now);
    add_effects(expired, transaction);
  } else if (is_due(book_.next_sweep())) {
    book_.sweep(now, effects);
  }
  add_effects(effects, transaction);
  finish(transaction, now);
  return transaction;
}

void WaitCoordinator::forget_committed() {
  signal_table_.forget_committed();
  census_table_.forget_committed();
  cluster_table_.forget_committed();
}

}  // namespace sluice::signals
