#pragma once

// The questions that a consumer asks the brokers.

#include <cstdint>
#include <map>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/modules/kafka/client/client.hpp>
#include <sluice/flows/modules/kafka/consume/offsets.hpp>
#include <sluice/flows/modules/kafka/consume/subscription.hpp>
#include <sluice/flows/modules/kafka/consume/troubles.hpp>

namespace sluice::kafka_module {

/// What a cluster has of a subscription.
struct TopicList {
  std::string cluster_id;
  std::map<std::string, std::int32_t> partition_counts;  ///< by topic
  Troubles unreadable;  ///< the topics that are named, but do not exist or are forbidden

  std::vector<TopicPartition> partitions() const;

  bool operator==(const TopicList&) const = default;
};

/// Each call blocks for up to `limit`, and throws Outage or Stopped. Any thread may make them.
struct BrokerQueries {
  TopicList topics(const Subscription& subscription) const;

  /// The offset of the oldest message that each partition still has.
  Offsets beginnings(const std::vector<TopicPartition>& partitions) const;

  /// The offset after the last message. For `read_committed`, the first open transaction is the end.
  Offsets ends(const std::vector<TopicPartition>& partitions) const;

  /// Of those partitions for which the client's group has an offset.
  GroupOffsets committed(const std::vector<TopicPartition>& partitions) const;

  const Client& client;
  Duration limit;
  std::stop_token stop;
};

/// Every GroupOffset::mark starts with this.
inline constexpr std::string_view mark_prefix = "sluice:";

}  // namespace sluice::kafka_module
