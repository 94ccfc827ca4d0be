#pragma once

// Fetches messages from given partitions and offsets into a buffer of bounded size. It belongs to no group. While the
// buffer is full it fetches nothing, so under back pressure its partitions pause, and what it holds stays in order.

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>

#include <sluice/flows/modules/kafka/client/client.hpp>
#include <sluice/flows/modules/kafka/consume/broker_queries.hpp>
#include <sluice/flows/modules/kafka/consume/wakeup.hpp>

namespace sluice::kafka_module {

/// Not thread-safe.
class Fetcher {
 public:
  /// `on_input` is notified when the buffer ceases to be empty, and must outlive the fetcher.
  Fetcher(ClientConfig config, Wakeup& on_input);
  ~Fetcher();

  Client& client() { return client_; }

  /// Begins to look for the leaders of these topics, and forgets the others.
  void prepare(const TopicList& topics);

  /// Both drop what the buffer has of the partition.
  void start(const TopicPartition& partition, std::int64_t offset);
  void stop(const TopicPartition& partition);

  /// The next message, or null if there is none. It may be an error instead, such as the end of a partition or an
  /// offset that is out of range.
  MessageHandle next();

 private:
  static const ClientConfig& configure(ClientConfig& config);
  rd_kafka_topic_t* open(const std::string& topic);
  void wake_broker_threads();

  Client client_;
  QueueHandle queue_;
  std::map<std::string, TopicHandle> topics_;
  std::set<TopicPartition> started_;

  // For wake_broker_threads().
  std::string user_;
  std::string password_;
  std::size_t bytes_between_wakes_;
  std::size_t count_between_wakes_;
  std::size_t bytes_since_wake_ = 0;
  std::size_t count_since_wake_ = 0;
  bool has_dropped_messages_ = false;
};

}  // namespace sluice::kafka_module
