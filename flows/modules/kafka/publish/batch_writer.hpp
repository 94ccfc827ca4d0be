#pragma once

// One task of PublishKafka. Each of the engine's batches is one Kafka transaction.
//
// To abort a transaction and write it again is slow, so as many faults as can be are found before any message of the
// flowfile is sent: its topic is looked up, and its first megabyte of messages is held back until it has been read.
// Such a flowfile stays in the batch with its failure as its result. Only what the brokers refuse, and a fault far into
// a flowfile, is left for the engine to find by halving the batch.

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <sluice/flows/modules/kafka/publish/delivery_memory.hpp>
#include <sluice/flows/modules/kafka/publish/message_builder.hpp>
#include <sluice/flows/modules/kafka/publish/producer.hpp>
#include <sluice/flows/sdk/batch_sink.hpp>

namespace sluice::kafka_module::publishing {

inline constexpr auto message_count_attribute = "msg.count";

class BatchWriter final : public BatchSink::Writer {
 public:
  /// The settings and the memory must outlive it.
  BatchWriter(const PublishSettings& settings, DeliveryMemory& delivered, std::string_view task_id,
              Relationship success);

  void begin(Step& step) override;
  bool accepts(const FlowFile& flowfile, Step& step) override;
  void write(const FlowFile& flowfile, Step& step) override;
  std::string prepare(Step& step) override;
  void commit(Step& step) override;
  void rollback(Step& step) override;
  Relationship route(FlowFile& flowfile, std::size_t index, Step& step) override;
  bool has_committed(std::string_view receipt, Step& step) override;
  void restore(std::string_view receipt) override;
  void fence(std::string_view task_id, Step& step) override;

 private:
  /// A flowfile of a batch without a transaction.
  struct Delivery {
    Uuid flowfile;
    std::uint64_t unanswered = 0;  ///< messages
  };

  void connect(Step& step);
  void disconnect();
  void fence_producer(const std::string& transactional_id, Step& step);
  template <class Work>
  void using_producer(Work work);
  void learn_from(const MessagesRefused& refusal);

  std::uint64_t publish(const FlowFile& flowfile, Step& step);
  void hold_back(const Message& message, Step& step);
  void send_held(Step& step);
  void send(const Message& message, Step& step);
  void check_time_left();
  [[noreturn]] void ask_for_long_transaction();

  const PublishSettings& settings_;
  DeliveryMemory& delivered_;
  const Relationship success_;
  MessageBuilder messages_;

  Producer::Options options_;
  bool must_reconnect_ = false;
  std::unique_ptr<Producer> producer_;
  TopicDirectory topics_;  ///< after the producer, whose handles it holds

  // Of the current batch.
  Receipt receipt_;
  std::vector<Delivery> deliveries_;

  // Of the current flowfile.
  std::vector<Message> held_;
  records::Arena held_bytes_;

  std::string routed_topic_;
  std::string transit_uri_;  ///< of that topic
};

}  // namespace sluice::kafka_module::publishing
