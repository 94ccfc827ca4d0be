#pragma once

// Turns transactions into stored provenance events. The committer only collects the transactions in PendingEvents,
// which is cheap. Its disk thread then builds the events, masks their secrets and appends them to the log.

#include <vector>

#include <sluice/actors/provenance/provenance_event_builder.hpp>
#include <sluice/flows/model/redactor.hpp>
#include <sluice/storage/provenance/event_log.hpp>

namespace spdlog {
class logger;
}

namespace sluice::provenance {

/// Transactions whose events are still to be built.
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

/// It blocks, and is not thread-safe.
class ProvenanceRecorder {
 public:
  /// For a running flow.
  ProvenanceRecorder(store::Store& store, const store::Topology& topology, const Flow& flow, Environment& environment,
                     spdlog::logger& logger, session::TroubleList& troubles);

  /// For a repair. It uses the settings of the last run.
  ProvenanceRecorder(store::Store& store, const store::Topology& topology, Environment& environment,
                     spdlog::logger& logger);

  EventLog& log() { return log_; }

  /// The events become durable and visible with the log's next commit.
  void record(const PendingEvents& pending);

 private:
  ProvenanceEventBuilder builder_;
  Redactor redactor_;
  EventLog log_;
};

}  // namespace sluice::provenance
