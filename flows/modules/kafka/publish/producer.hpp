#pragma once

// One librdkafka producer, with its transactions, a bounded buffer, and waits that have a limit and obey a stop.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include <sluice/flows/modules/kafka/client/client.hpp>
#include <sluice/flows/modules/kafka/publish/message.hpp>
#include <sluice/flows/modules/kafka/publish/publish_settings.hpp>
#include <sluice/flows/modules/kafka/publish/receipt.hpp>
#include <sluice/flows/modules/kafka/publish/topic_directory.hpp>

namespace sluice::kafka_module::publishing {

/// The brokers have refused messages that were sent earlier. They refuse all of a record batch for one that is bad.
class MessagesRefused : public Refusal {
 public:
  struct Extent {
    std::string topic;  ///< empty if it is not known
    std::size_t count = 0;
    std::uint64_t bytes = 0;
    std::uint64_t smallest_bytes = 0;
  };

  MessagesRefused(const std::string& message, rd_kafka_resp_err_t code, Extent refused)
      : Refusal(message, code), extent(std::move(refused)) {}

  bool is_too_large() const;

  Extent extent;
};

/// Not thread-safe. Any call may throw Stopped, or an Outage, after which the producer must be replaced.
class Producer {
 public:
  /// What may differ between the producers of one task.
  struct Options {
    std::string transactional_id;  ///< empty for no transactions
    std::optional<std::uint64_t> record_batch_bytes;
    bool has_long_transactions = false;
    /// Gets the `origin` of each message that the brokers have taken. May be null.
    std::function<void(std::uint32_t)> on_delivered;
  };

  /// Connects. With a transactional id, it also ends any transaction that an earlier producer left open under that id.
  Producer(const PublishSettings& settings, Options options, Step& step);
  Producer(const Producer&) = delete;
  Producer& operator=(const Producer&) = delete;
  ~Producer();

  const Client& client() const { return client_; }
  std::uint64_t record_batch_bytes() const { return limits_.record_batch_bytes; }
  Duration transaction_timeout() const { return limits_.transaction_timeout; }

  // A batch: begin(), send() for each message, flush(), and commit() or else abort().

  void begin();

  /// Copies the message, and waits if the buffer is full. This and flush() may throw MessagesRefused.
  void send(const Message& message, Topic& topic, std::uint32_t origin, Step& step);

  /// Returns once the brokers have all messages.
  void flush(Step& step);

  void commit(Step& step);

  /// Aborts the transaction, or without one waits for what was sent. It takes under a second, even if the engine is
  /// stopping. Returns false if the producer must be replaced.
  bool abort();

  // Of the current batch.

  Duration age() const { return Clock::now() - batch_.began; }
  std::uint64_t messages_sent() const { return batch_.sent; }
  /// Whether the brokers have kept it waiting for longer than they should.
  bool has_stalled() const { return batch_.has_stalled; }
  /// After flush(): one of the last, since those are kept longest.
  const std::optional<StoredMessage>& stored_message() const { return batch_.stored; }

 private:
  struct Limits {
    std::uint64_t buffer_bytes = 0;
    std::uint64_t record_batch_bytes = 0;
    Duration transaction_timeout{};
  };

  struct Batch {
    Clock::time_point began = Clock::now();
    std::uint64_t sent = 0;
    std::string sole_topic;        ///< empty if there are several
    std::uint64_t partitions = 0;  ///< of that topic
    bool has_stalled = false;
    std::optional<StoredMessage> stored;
    rd_kafka_resp_err_t error = RD_KAFKA_RESP_ERR_NO_ERROR;  ///< the first that a message came back with
    MessagesRefused::Extent refused;                         ///< the messages with that error
    bool has_lost_messages = false;
  };

  bool is_transactional() const { return !options_.transactional_id.empty(); }
  ClientConfig configure();
  void reach_brokers(Step& step);
  void start_transactions(Step& step);
  void on_delivery(const rd_kafka_message_t& message);
  void wait_until(const std::function<bool()>& attempt, std::string_view action, std::string_view advice, Step& step);
  void await_deliveries(int flush_ms);
  void check_deliveries();
  [[noreturn]] void fail_batch();

  const PublishSettings& settings_;
  Options options_;
  Limits limits_;
  Batch batch_;
  bool is_in_transaction_ = false;
  std::uint64_t pending_bytes_ = 0;  ///< of the messages that librdkafka holds
  Client client_;
};

}  // namespace sluice::kafka_module::publishing
