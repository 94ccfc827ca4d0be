#pragma once

// Partitions, and the offsets in them.

#include <compare>
#include <cstdint>
#include <map>
#include <string>

namespace sluice::kafka_module {

struct TopicPartition {
  std::string topic;
  std::int32_t partition = 0;

  std::string text() const { return "partition " + std::to_string(partition) + " of the topic '" + topic + "'"; }

  auto operator<=>(const TopicPartition&) const = default;
};

using Offsets = std::map<TopicPartition, std::int64_t>;

/// What a consumer group has committed for one partition.
struct GroupOffset {
  std::int64_t next = 0;
  /// The commit's metadata, if Sluice made the commit: see positions.hpp.
  std::string mark;

  bool operator==(const GroupOffset&) const = default;
};

using GroupOffsets = std::map<TopicPartition, GroupOffset>;

}  // namespace sluice::kafka_module
