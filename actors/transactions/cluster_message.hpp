#pragma once

// What one member tells another. A note is committed with its cause, and with its cargo of flowfiles if it has any.
// The other commits its effect together with its number, so each takes effect once, and one member's in order.

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <sluice/flows/base/term.hpp>
#include <sluice/flows/session/flow.hpp>
#include <sluice/flows/waiting/signals/parked_waiter.hpp>
#include <sluice/storage/store/schema.hpp>

namespace sluice::transactions {

/// Changes to the state of `primary_only` processors, by key. A key without a value is erased.
using StateChanges = std::map<std::string, std::optional<std::string>>;

StateChanges state_changes_of(const store::Changes& changes);

namespace note {

/// The cargo is for a queue.
struct Flowfiles {
  QueueName place;
  std::string consumer;  ///< for a flow that lacks the place
  Balance::Compression compression = Balance::Compression::none;
  // As for a QueueEntry.
  std::string relationship;
  std::uint64_t retries = 0;
  std::uint64_t faults = 0;
  std::optional<TimePoint> due;
};

// These four go to the keeper of a term's signals. A ticket's high half is the member that gets the answer.

struct Counts {
  Term term;
  std::optional<Uuid> ticket;
  std::vector<SignalUpdate> updates;
};

struct ProxyWaiter {
  Term term;
  waiting::ParkedWaiter parked;
};

/// So many of the flowfiles that had stand-ins were taken out by hand.
struct Withdrawal {
  Term term;
  Uuid ticket;
  std::uint64_t count = 0;
};

/// From the keeper of an earlier term.
struct Signal {
  Term term;
  waiting::SignalRecords counts;
};

/// All that is held under the ticket goes on, or is dropped.
struct Answer {
  Uuid ticket;
  bool is_accepted = true;
};

/// As many of the held flowfiles as there are stand-ins go on, with their attributes.
struct Released {
  Uuid ticket;
  std::string relationship;
  Siblings proxies;
};

/// See DescendantTracker::add_tally().
struct Moves {
  std::string changes;
};

/// For ClusterLink::keep_state().
struct State {
  Term term;
  std::optional<Uuid> ticket;
  StateChanges changes;
};

// The rest are from a member that drains, to its heir.

struct DrainedDeadLetters {
  store::DeadLetters letters;  ///< their batch is the cargo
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

}  // namespace note

/// The indexes are stored on disk.
using ClusterMessage = std::variant<note::Flowfiles, note::Counts, note::ProxyWaiter, note::Signal, note::Answer,
                                    note::Released, note::Moves, note::State, note::DrainedDeadLetters, note::Held,
                                    note::Ancestor, note::Cache, note::Withdrawal>;

std::string encode_cluster_message(const ClusterMessage& note);

/// Throws Error if the bytes are damaged.
ClusterMessage decode_cluster_message(std::string_view bytes);

/// What a member that has drained leaves behind.
struct DrainRecord {
  std::map<MemberId, std::uint64_t> received;  ///< see Watermark
  std::vector<Term> successors;                ///< see MembershipRecord

  /// One that is empty has nothing.
  static DrainRecord decode(std::string_view bytes);
  std::string encode() const;
};

}  // namespace sluice::transactions
