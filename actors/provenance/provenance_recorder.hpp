#pragma once

// Turns transactions into stored provenance events. The committer only collects the transactions in PendingEvents,
// which is cheap. Other threads then build the events, mask their secrets, encode them and append them to the log.

#include <unordered_set>
#include <vector>

#include <sluice/actors/provenance/provenance_event_builder.hpp>
#include <sluice/flows/model/redaction_pass.hpp>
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

  /// An estimate of what it keeps alive, and of the events. What transactions share counts once.
  std::size_t memory_bytes() const { return memory_bytes_; }

 private:
  friend class ProvenanceRecorder;

  void count(const Siblings& siblings);
  void count(const Batch& batch);

  std::vector<std::pair<TimePoint, transactions::Transaction>> entries_;
  std::size_t memory_bytes_ = 0;
  std::unordered_set<const void*> counted_;  ///< rows, traits, splits, layers and columns
  const void* last_rows_ = nullptr;
  const void* last_traits_ = nullptr;
};

/// One thread at a time may call encode(), while another uses log().
class ProvenanceRecorder {
 public:
  /// For a running flow.
  ProvenanceRecorder(store::Store& store, const store::Topology& topology, const Flow& flow, Environment& environment,
                     spdlog::logger& logger, session::TroubleList& troubles);

  /// For a repair. It uses the settings of the last run.
  ProvenanceRecorder(store::Store& store, const store::Topology& topology, Environment& environment,
                     spdlog::logger& logger);

  EventLog& log() { return log_; }

  /// Builds, masks and compresses the events. It touches no file. Append the blocks to the log in the same order.
  EncodedBlock encode(const PendingEvents& pending);

  /// Does both. The events become durable and visible with the log's next commit.
  void record(const PendingEvents& pending) { log_.append(encode(pending)); }

 private:
  ProvenanceEventBuilder builder_;
  Redactor redactor_;
  redaction::SearchedColumns searched_columns_;
  BlockEncoder encoder_;
  EventLog log_;
  const bool is_enabled_ = log_.is_enabled();
};

}  // namespace sluice::provenance
