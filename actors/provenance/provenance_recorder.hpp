#pragma once

#include <vector>

#include <sluice/actors/provenance/provenance_event_builder.hpp>
#include <sluice/flows/model/redactor.hpp>
#include <sluice/storage/provenance/event_log.hpp>

namespace spdlog {
class logger;
}

namespace sluice::provenance {

/// Transactions whose events are still to be written. Keeping one costs little, so the committer can hand the real
/// work to another thread.
class PendingEvents {
 public:
  /// Moves the flowfiles out of the transaction, except those of its deliveries and returns.
  void add(transactions::Transaction& transaction, TimePoint time);

  bool empty() const { return entries_.empty(); }
  std::size_t memory_bytes() const { return memory_bytes_; }

 private:
  friend class ProvenanceRecorder;

  std::vector<std::pair<TimePoint, transactions::Transaction>> entries_;
  std::size_t memory_bytes_ = 0;
};

/// Writes the events of trails to a store's provenance. It blocks, and is not thread-safe.
class ProvenanceRecorder {
 public:
  /// For a flow that runs.
  ProvenanceRecorder(store::Store& store, const store::Topology& topology, const Flow& flow, Environment& environment,
                     spdlog::logger& logger, session::TroubleList& troubles);

  /// For changes by hand, with the settings of the last run.
  ProvenanceRecorder(store::Store& store, const store::Topology& topology, Environment& environment,
                     spdlog::logger& logger);

  EventLog& log() { return log_; }

  /// The events count from the log's next commit on. Their secrets are masked.
  void record(const PendingEvents& trail);

 private:
  ProvenanceEventBuilder chronicler_;
  Redactor redactor_;
  EventLog log_;
};

}  // namespace sluice::provenance
