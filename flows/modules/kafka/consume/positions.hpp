#pragma once

// How far this node has read each partition, as kept in the processor's state, and where it goes on.
//
// A position commits with its flowfiles, and reaches the group a moment later. So after a crash the group is behind.
// But it is also behind after an operator has reset it, and then it must win. The *mark* tells the two apart. It is a
// random text in the metadata of every commit that Sluice makes, and in the position. A member that finds an offset
// without a mark commits a new one before it reads, and later members carry it on. Tools that reset offsets, and other
// clients, write no mark. So a position counts against the group's offset only if their marks are equal.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <librdkafka/rdkafka.h>

#include <sluice/flows/modules/kafka/consume/offsets.hpp>
#include <sluice/flows/sdk/encoding.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice::kafka_module {

std::string make_mark(const Uuid& random);

/// Tells a message from the one that has the same offset in a topic that was deleted and made again.
struct Fingerprint {
  std::int64_t offset = 0;
  std::uint64_t hash = 0;

  static Fingerprint of(const rd_kafka_message_t& message);

  bool operator==(const Fingerprint&) const = default;
};

struct Position {
  GroupOffset offset;
  std::optional<Fingerprint> last;  ///< the last message that this node took, unless another member has read on since

  bool operator==(const Position&) const = default;
};

/// Whether to go on from this node's position, rather than from the group's offset. `group` may be null.
bool is_ahead_of_group(const Position& stored, const GroupOffset* group, bool commits_offsets);

/// The keys of one group on one cluster.
class PositionStore {
 public:
  PositionStore(std::string_view cluster_id, std::string_view group);

  std::optional<Position> get(const Table& state, const TopicPartition& partition) const;
  void put(Table& state, const TopicPartition& partition, const Position& position) const;

  /// Where the partitions of a subscription ended when this node first saw it. That is what `latest` means from then
  /// on.
  std::optional<Offsets> get_first_ends(const Table& state, std::string_view subscription) const;
  void put_first_ends(Table& state, std::string_view subscription, const Offsets& ends) const;

 private:
  std::string position_key(const TopicPartition& partition) const;
  std::string first_ends_key(std::string_view subscription) const;

  std::string scope_;
};

/// What one task keeps of its membership, so that it takes its own place again after a crash.
struct MemberRecord {
  std::string instance_id;
  Uuid topics_digest;  ///< of the topics and partitions at its last assignment; zero before the first

  static MemberRecord make(Step& step);
  static std::optional<MemberRecord> get(Step& step);
  void put(Step& step) const;
};

}  // namespace sluice::kafka_module
