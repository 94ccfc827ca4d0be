#include <spdlog/logger.h>

#include <sluice/actors/provenance/provenance_recorder.hpp>
#include <sluice/flows/base/text.hpp>

namespace sluice {
namespace {

EventLog::Warn warn_to(spdlog::logger& logger) {
  return [&logger](const std::string& message) { logger.warn("{}", printable(message)); };
}

}  // namespace

void EventTrail::add(Transaction& transaction, TimePoint time) {
  if (!Chronicler::concerns(transaction)) return;
  memory_bytes_ += Chronicler::memory_bytes(transaction);
  Transaction& kept = entries_.emplace_back(time, Transaction{transaction.node}).second;
  kept.outcome = std::move(transaction.outcome);
  kept.outcome.after_commit.clear();
  kept.outcome.signal_updates.clear();
  for (Progress& progress : transaction.progress) kept.progress.push_back({.taken = std::move(progress.taken)});
  kept.deliveries = transaction.deliveries;
  kept.endings = std::move(transaction.endings);
  kept.dead_letters = std::move(transaction.dead_letters);
  kept.exhumations = std::move(transaction.exhumations);
  kept.crossings = std::move(transaction.crossings);
  kept.withheld = std::move(transaction.withheld);
  kept.unparked = std::move(transaction.unparked);
}

Recorder::Recorder(Store& store, const Topology& topology, const Flow& flow, Environment& environment,
                   spdlog::logger& logger, TroubleList& troubles)
    : chronicler_(flow.settings.provenance.enabled ? Chronicler(topology, flow) : Chronicler(topology)),
      redactor_(flow.redactor ? *flow.redactor : Redactor()),
      log_(store, environment, &flow.settings, warn_to(logger), &troubles) {}

Recorder::Recorder(Store& store, const Topology& topology, Environment& environment, spdlog::logger& logger)
    : chronicler_(topology),
      redactor_(topology.secret_attributes),
      log_(store, environment, nullptr, warn_to(logger)) {}

void Recorder::record(const EventTrail& trail) {
  if (!log_.is_enabled()) return;
  std::vector<EventRun> runs;
  for (const auto& [time, transaction] : trail.entries_) chronicler_.tell(transaction, time, runs);
  Redactor::Pass masking(redactor_);
  for (EventRun& run : runs) {
    for (auto& [before, after] : run.passings) {
      if (before.traits) before.traits = masking.traits(before.traits);
      after.traits = masking.traits(after.traits);
    }
  }
  log_.append(runs);
}

}  // namespace sluice
