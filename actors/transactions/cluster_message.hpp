#pragma once

// What one node's engine tells another's. A message is committed to an outbox with the transaction that causes it, and
// may have flowfiles as its payload. The receiver commits its effect together with its sequence number, so each takes
// effect once, and the messages of one sender take effect in order.

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <sluice/flows/base/term.hpp>
#include <sluice/flows/session/flow.hpp>
#include <sluice/flows/waiting/signals/parked_waiter.hpp>
#include <sluice/flows/waiting/signals/signal_records.hpp>
#include <sluice/storage/store/schema.hpp>

namespace sluice::transactions {

/// Changes to the state of `primary_only` processors, by key. A key without a value is erased.
using StateChanges = std::map<std::string, std::optional<std::string>>;

StateChanges state_changes_of(const store::Changes& changes);

namespace message {

/// The payload is for a queue.
struct Flowfiles {
  QueueName queue;
  std::string consumer;  ///< for a flow that lacks that queue
  Balance::Compression compression = Balance::Compression::none;
  // As for a QueueEntry.
  std::string relationship;
  std::uint64_t retries = 0;
  std::uint64_t faults = 0;
  std::optional<TimePoint> due;
};

// These four go to the owner of a term's signals. A ticket's high half is the member that gets the answer.

struct Counts {
  Term term;
  std::optional<Uuid> ticket;
  std::vector<SignalUpdate> updates;
};

struct ProxyWaiter {
  Term term;
  waiting::ParkedWaiter parked;
};

/// So many of the flowfiles that had proxies were taken out by hand.
struct Withdrawal {
  Term term;
  Uuid ticket;
  std::uint64_t count = 0;
  std::vector<std::uint64_t> serials;  ///< theirs, in order, if their attributes differ; or else any will do
};

/// From the owner of an earlier term.
struct Signal {
  Term term;
  waiting::SignalRecords counts;
};

/// All that is held under the ticket goes on, or is dropped.
struct Answer {
  Uuid ticket;
  bool is_accepted = true;
};

/// As many of the held flowfiles as there are proxies go on, with their attributes.
struct Released {
  Uuid ticket;
  std::string relationship;
  Siblings proxies;
};

/// See DescendantTracker::add_remote_changes().
struct Moves {
  std::string changes;
};

/// For ClusterLink::store_state().
struct State {
  Term term;
  std::optional<Uuid> ticket;
  StateChanges changes;
};

// The rest are from a member that drains, to its drain target.

struct DrainedDeadLetters {
  store::DeadLetters letters;  ///< their batch is the payload
};

struct Held {
  std::string key;
  std::string fields;  ///< of a HeldBatch
};

struct Ancestor {
  Uuid id;
  std::string descendants;
};

struct Cache {
  AttributeMap records;
};

}  // namespace message

/// The indexes are stored on disk.
using ClusterMessage =
    std::variant<message::Flowfiles, message::Counts, message::ProxyWaiter, message::Signal, message::Answer,
                 message::Released, message::Moves, message::State, message::DrainedDeadLetters, message::Held,
                 message::Ancestor, message::Cache, message::Withdrawal>;

std::string encode_cluster_message(const ClusterMessage& message);

/// Throws Error if the bytes are damaged.
ClusterMessage decode_cluster_message(std::string_view bytes);

/// What a member that has drained leaves behind.
struct DrainRecord {
  std::map<MemberId, std::uint64_t> received;  ///< see Watermark
  std::vector<Term> successors;                ///< see MembershipRecord

  /// Empty bytes, as of a forgotten member, give an empty record.
  static DrainRecord decode(std::string_view bytes);
  std::string encode() const;
};

}  // namespace sluice::transactions
