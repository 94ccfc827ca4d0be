#pragma once

// What a data directory holds as a member of a cluster. docs/internals/disk-format.md describes the keys and values.

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <sluice/flows/base/term.hpp>
#include <sluice/flows/model/queue_name.hpp>
#include <sluice/storage/store/store.hpp>

namespace sluice::store {

/// The prefix of all these keys.
inline constexpr const char* cluster_prefix = "c";

/// Which cluster a data directory belongs to, and as which member. It changes only while the flow is paused.
struct MembershipRecord {
  std::string cluster;
  MemberId self = 0;
  Term term;  ///< the latest that it has acted on

  /// The terms of the other members to which it has transferred its signals, in rising order. Each successor owns the
  /// signals of this member's earlier terms.
  std::vector<Term> successors;
  bool is_transferring_signals = false;  ///< to the last of them

  MemberId drain_target = 0;  ///< the member that takes its data, once it drains
  bool has_left = false;

  /// Nothing if the directory belongs to no cluster.
  static std::optional<MembershipRecord> read(const Store& store);
  void write(Changes& changes) const;

  /// The next term on the way to the node that owns a lineage's signals. Its primary is `self` if this node owns them.
  Term signal_owner_term(Term lineage) const;
  bool owns_signals_of(Term lineage) const { return signal_owner_term(lineage).primary == self; }
};

/// The first of `successors` that is later than `term`, if any.
std::optional<Term> successor_of(Term term, const std::vector<Term>& successors);

/// The queue in which flowfiles are counted from when they are sent to another member until it confirms them.
QueueName transit_queue();

/// Each member has an outbox for each other member, in commit order. Member 0 stands for the state in ZooKeeper.
inline constexpr std::string_view outboxes_prefix = "cm";
std::string outbox_prefix(MemberId to);
std::string outbox_key(MemberId to, std::uint64_t sequence);
std::uint64_t sequence_in_outbox_key(std::string_view key);

/// Visits the outboxes' keys, by member and sequence, while `visit` returns true.
void read_outbox_keys(const Store& store, const std::function<bool(MemberId to, std::uint64_t sequence)>& visit);

/// The sequence of the last message that was received from each member, or that each member has confirmed.
enum class Watermark : char { received = 'r', confirmed = 'a' };
void write_watermark(Changes& changes, Watermark mark, MemberId member, std::uint64_t sequence);
std::map<MemberId, std::uint64_t> read_watermarks(const Store& store, Watermark mark);

/// Holds the number of the last term in which a `primary_only` processor's local state matched the cluster's.
std::string primary_term_key(std::string_view state_prefix);

/// Flowfiles that are parked until an answer comes from elsewhere in the cluster.
struct HeldBatch {
  /// Within `cluster_prefix`. A ticket and a number follow.
  static constexpr std::string_view prefix = "h";

  std::string processor;
  QueueName destination;
  std::string relationship;  ///< if they go to an inbox, the relationship that they take from there
  std::optional<std::string> signal;
  std::shared_ptr<const Batch> batch;

  StoredValue record() const;
  static HeldBatch from(const StoredValue& record);

  /// Iterates over the held batches in a table whose prefix is `cluster_prefix`. Pass an empty `key` to start.
  static std::optional<HeldBatch> next(const Table& table, std::string& key);

  /// Whether it is a source's output, which waits for the cluster to have that source's state.
  bool awaits_state() const { return destination.kind != QueueName::Kind::inbox; }
};

}  // namespace sluice::store
