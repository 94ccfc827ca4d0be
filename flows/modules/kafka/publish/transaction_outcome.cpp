#include <memory>
#include <optional>
#include <string>
#include <utility>

#include <sluice/flows/modules/kafka/publish/topic_directory.hpp>
#include <sluice/flows/modules/kafka/publish/transaction_outcome.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::kafka_module::publishing {
namespace {

constexpr auto action = "find out whether the last transaction has committed";
constexpr int poll_ms = 50;

ClientConfig reader_config(const ConnectionService& service, const char* isolation) {
  ClientConfig config = service.config(ClientKind::consumer);
  config.set("isolation.level", isolation);
  config.set("auto.offset.reset", "error");
  config.set("enable.partition.eof", "true");
  config.set("allow.auto.create.topics", "false");
  config.set("fetch.wait.max.ms", "10");
  config.set("queued.min.messages", "1");
  return config;
}

/// Reads the partition of one message. It is in no group, so it needs no permission but Read on the topic.
class PartitionReader {
 public:
  PartitionReader(const StoredMessage& wanted, const ConnectionService& service, const char* isolation,
                  std::stop_token stop)
      : wanted_(wanted),
        limits_(service.settings()),
        stop_(std::move(stop)),
        client_(reader_config(service, isolation)),
        topic_(look_up_topic(client_, wanted.topic, limits_.metadata_wait, limits_.metadata_wait, stop_)) {
    if (std::cmp_greater_equal(wanted.partition, topic_.partitions))
      throw Error("the topic {} no longer has the partition {}", quote(wanted.topic), wanted.partition);
  }

  /// Whether the partition goes beyond the message. For `read_committed` it ends at the oldest open transaction.
  bool reaches_message() const {
    const auto [error, end] = client_.call(stop_, [wanted = wanted_, limit = limits_.metadata_wait](rd_kafka_t* kafka) {
      std::int64_t low = 0;
      std::int64_t high = 0;
      const rd_kafka_resp_err_t code = rd_kafka_query_watermark_offsets(kafka, wanted.topic.c_str(), wanted.partition,
                                                                        &low, &high, timeout_ms(limit));
      return std::pair(code, high);
    });
    check(error);
    return end > wanted_.offset;
  }

  /// Whether this reader gets the message. Call it once reaches_message() is true.
  bool gets_message() {
    const MessageHandle first = read_first();
    if (first->err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET) return false;
    // A partition that ends before the message after all has a new leader, which has yet to catch up.
    if (first->err == RD_KAFKA_RESP_ERR__PARTITION_EOF && first->offset > wanted_.offset) return false;
    check(first->err);
    return StoredMessage::of(*first) == wanted_;
  }

 private:
  void check(rd_kafka_resp_err_t error) const {
    if (error == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED)
      throw Error("this user may not read the topic {}; give it Read there in the cluster's ACLs",
                  quote(wanted_.topic));
    client_.check(action, error);
  }

  MessageHandle read_first() {
    rd_kafka_topic_t* const topic = topic_.handle.get();
    if (rd_kafka_consume_start(topic, wanted_.partition, wanted_.offset) != 0) check(rd_kafka_last_error());
    const auto stop_reading = [partition = wanted_.partition](auto* it) { rd_kafka_consume_stop(it, partition); };
    const std::unique_ptr<rd_kafka_topic_t, decltype(stop_reading)> reading(topic, stop_reading);
    for (const Clock::time_point start = Clock::now();;) {
      if (MessageHandle message{rd_kafka_consume(topic, wanted_.partition, poll_ms)}) return message;
      if (stop_.stop_requested()) throw Stopped();
      if (Clock::now() - start > (client_.outage().empty() ? limits_.client_timeout : limits_.acknowledgment_wait))
        client_.fail(action, RD_KAFKA_RESP_ERR__TIMED_OUT);
    }
  }

  const StoredMessage& wanted_;
  const ConnectionService::Settings& limits_;
  std::stop_token stop_;
  Client client_;
  Topic topic_;
};

}  // namespace

bool was_committed(const StoredMessage& message, const ConnectionService& service, const std::function<void()>& fence,
                   Step& step) {
  const std::stop_token& stop = step.stop_token();
  const std::string place =
      fmt::format("offset {} of partition {} of the topic {}", message.offset, message.partition, quote(message.topic));
  PartitionReader committed(message, service, "read_committed", stop);
  bool is_decided = committed.reaches_message();
  if (!is_decided) fence();
  const Clock::time_point deadline = Clock::now() + service.settings().acknowledgment_wait;
  while (!is_decided && Clock::now() < deadline) {
    pause_before_retry(stop);
    is_decided = committed.reaches_message();
  }
  if (is_decided && committed.gets_message()) return true;

  PartitionReader all(message, service, "read_uncommitted", stop);
  if (!all.reaches_message() || !all.gets_message()) throw Error("its message at {} is no longer there", place);
  if (!is_decided) throw Outage("cannot {} yet: a transaction is still open before {}", action, place);
  return false;
}

}  // namespace sluice::kafka_module::publishing
