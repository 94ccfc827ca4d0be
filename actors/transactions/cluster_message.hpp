#pragma once

// What one member tells another. A note is committed with its cause, and with its cargo of flowfiles if it has any.
// The other commits its effect together with its number, so each takes effect once, and one member's in order.

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <sluice/actors/cluster/cluster_link.hpp>
#include <sluice/flows/session/flow.hpp>
#include <sluice/flows/waiting/signals/parked_waiter.hpp>
#include <sluice/storage/store/schema.hpp>

namespace sluice {
namespace note {

/// The cargo is for a queue.
struct Flowfiles {
  PlaceName place;
  std::string consumer;  ///< for a flow that lacks the place
  Balance::Compression compression = Balance::Compression::none;
  // As for a Parcel.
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

struct StandIn {
  Term term;
  Parked parked;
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
  SignalRecords counts;
};

/// All that is held under the ticket goes on, or is dropped.
struct Answer {
  Uuid ticket;
  bool goes_on = true;
};

/// As many of the held flowfiles as there are stand-ins go on, with their attributes.
struct Released {
  Uuid ticket;
  std::string relationship;
  Siblings stand_ins;
};

/// See Census::add_tally().
struct Moves {
  std::string tally;
};

/// For ClusterLink::keep_state().
struct State {
  Term term;
  std::optional<Uuid> ticket;
  StateChanges changes;
};

// The rest are from a member that drains, to its heir.

struct Letters {
  DeadLetters letters;  ///< their batch is the cargo
};

struct Held {
  std::string key;
  std::string fields;  ///< of a Hold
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
using Note =
    std::variant<note::Flowfiles, note::Counts, note::StandIn, note::Signal, note::Answer, note::Released, note::Moves,
                 note::State, note::Letters, note::Held, note::Ancestor, note::Cache, note::Withdrawal>;

std::string encode_note(const Note& note);

/// Throws Error if the bytes are damaged.
Note decode_note(std::string_view bytes);

/// What a member that has drained leaves behind.
struct Testament {
  std::map<MemberId, std::uint64_t> received;  ///< see Mark
  std::vector<Term> successors;                ///< see Standing

  /// One that is empty has nothing.
  static Testament decode(std::string_view bytes);
  std::string encode() const;
};

}  // namespace sluice
