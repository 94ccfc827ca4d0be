#include <spdlog/logger.h>

#include <sluice/actors/provenance/provenance_recorder.hpp>
#include <sluice/flows/base/text.hpp>

namespace sluice::provenance {
namespace {

EventLog::Warn warn_to(spdlog::logger& logger) {
  return [&logger](const std::string& message) { logger.warn("{}", printable(message)); };
}

}  // namespace

void PendingEvents::add(transactions::Transaction& transaction, TimePoint time) {
  if (!ProvenanceEventBuilder::has_events(transaction)) return;
  memory_bytes_ += ProvenanceEventBuilder::memory_bytes(transaction);
  transactions::Transaction& kept =
      entries_.emplace_back(time, transactions::Transaction{.node = transaction.node}).second;
  kept.outcome = std::move(transaction.outcome);
  kept.outcome.after_commit.clear();
  kept.outcome.signal_updates.clear();
  for (transactions::InputProgress& progress : transaction.progress)
    kept.progress.push_back({.taken = std::move(progress.taken)});
  kept.deliveries = transaction.deliveries;
  kept.drops = std::move(transaction.drops);
  kept.dead_letters = std::move(transaction.dead_letters);
  kept.dead_letter_removals = std::move(transaction.dead_letter_removals);
  kept.cluster.transfers = std::move(transaction.cluster.transfers);
  kept.cluster.withheld = std::move(transaction.cluster.withheld);
  kept.unparked = std::move(transaction.unparked);
}

ProvenanceRecorder::ProvenanceRecorder(store::Store& store, const store::Topology& topology, const Flow& flow,
                                       Environment& environment, spdlog::logger& logger, session::TroubleList& troubles)
    : builder_(flow.settings.provenance.enabled ? ProvenanceEventBuilder(topology, flow)
                                                : ProvenanceEventBuilder(topology)),
      redactor_(flow.redactor ? *flow.redactor : Redactor()),
      log_(store, environment, &flow.settings, warn_to(logger), &troubles) {}

ProvenanceRecorder::ProvenanceRecorder(store::Store& store, const store::Topology& topology, Environment& environment,
                                       spdlog::logger& logger)
    : builder_(topology), redactor_(topology.secret_attributes), log_(store, environment, nullptr, warn_to(logger)) {}

void ProvenanceRecorder::record(const PendingEvents& pending) {
  if (!log_.is_enabled()) return;
  std::vector<EventGroup> groups;
  for (const auto& [time, transaction] : pending.entries_) builder_.build(transaction, time, groups);
  Redactor::Pass masking(redactor_);
  for (EventGroup& group : groups) {
    for (auto& [before, after] : group.transitions) {
      if (before.traits) before.traits = masking.traits(before.traits);
      after.traits = masking.traits(after.traits);
    }
  }
  log_.append(groups);
}

}  // namespace sluice::provenance
