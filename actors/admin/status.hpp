#pragma once

// What `sluice status` reports: where the flowfiles are, and why they are not moving.

#include <optional>
#include <string>
#include <vector>

#include <sluice/actors/admin/signal_reader.hpp>
#include <sluice/flows/waiting/descendants/descendant_tracker.hpp>

namespace sluice::admin {

/// The processor at the far end of a chain of full queues.
struct Blocker {
  enum class Cause {
    disabled,
    stopped,
    outage,
    penalties,  ///< its queue is full of penalized flowfiles
    backlog,    ///< nothing stops it: it has yet to catch up
  };

  std::string processor;
  Cause cause;
};

struct QueueStatus {
  const transactions::QueueState* queue;
  Load load;
  bool is_gone = false;
  bool is_full = false;
  std::optional<Blocker> blocker;  ///< if it is full, or something keeps its flowfiles from being taken

  std::uint64_t penalized = 0;
  bool is_penalized_exact = true;  ///< or else there are more than were counted
  std::optional<TimePoint> next_due;
};

struct ProcessorStatus {
  const store::Topology::ProcessorInfo* info;
  std::string outage;
  std::vector<std::string> full_outputs;  ///< the queues that hold it back
};

struct BinStatus {
  std::string processor;
  Load load;
  TimePoint opened;
  std::optional<FlowFile> first;
  std::optional<std::uint64_t> fragments;  ///< how many make the whole
  std::string missing;                     ///< as `3, 7-9`
};

struct DeadLetterTotal {
  std::string processor;
  Load load;
  std::string last_reason;
};

/// A snapshot of a stored flow. The time to read it does not grow with the number of flowfiles.
struct Status {
  /// The flow must outlive it. It holds the first `limit` each of waiters, ancestors and bins.
  Status(const StoredFlow& flow, std::uint64_t limit);

  std::vector<ProcessorStatus> processors;
  std::vector<QueueStatus> queues;  ///< StoredFlow::listed_queues()

  std::vector<WaiterState> waiters;
  std::vector<waiting::Ancestor> ancestors;
  std::vector<BinStatus> bins;
  bool has_more = false;  ///< of any of those three

  std::vector<DeadLetterTotal> dead_letters;
  bool is_dead_letters_exact = true;  ///< or else there are more than were counted
};

/// Reads only Status::queues.
std::vector<QueueStatus> read_queues(const StoredFlow& flow);

}  // namespace sluice::admin
