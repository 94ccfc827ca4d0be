#include <sluice/flows/modules/amqp/publish/message_encoder.hpp>
#include <sluice/flows/modules/amqp/publish/publisher.hpp>
#include <sluice/flows/sdk/batch_sink.hpp>

namespace sluice::amqp_module {
namespace {

/// A batch is in memory as frames, headers included.
constexpr ByteSize batch_bytes = mebibytes(8);

/// Nothing is sent before commit(), so the engine can drop or halve a batch without a repeat. Whatever the broker then
/// does, commit() returns, and route() tells for each flowfile.
class AmqpWriter final : public BatchSink::Writer {
 public:
  AmqpWriter(const BrokerSettings& broker, ConfirmedMessages& confirmed, MessageEncoder encoder, Relationship success)
      : publisher_(broker, confirmed), encoder_(std::move(encoder)), success_(success) {}

  void begin(Step& step) override { publisher_.begin(step); }

  bool accepts(const FlowFile& flowfile, Step& /*step*/) override {
    const MessageBatch& batch = publisher_.batch();
    return batch.frames.size() < batch_bytes.bytes && batch.streamed_body.size() == 0 &&
           flowfile.size() <= MessageEncoder::largest_buffered_body.bytes;
  }

  void write(const FlowFile& flowfile, Step& step) override {
    encoder_.add(flowfile, publisher_.batch(), publisher_.frame_max(), step);
  }

  void commit(Step& step) override {
    publisher_.publish(step.stop_token());
    transit_uri_.clear();
  }

  Relationship route(FlowFile& /*flowfile*/, std::size_t index, Step& step) override {
    const OutgoingMessage& message = publisher_.batch().messages[index];
    if (message.state == OutgoingMessage::State::refused) return step.fail(message.refusal);
    if (message.state != OutgoingMessage::State::confirmed) {
      if (publisher_.outage().empty()) throw Stopped();
      throw Outage(publisher_.outage());
    }
    if (transit_uri_.empty() || message.exchange != exchange_) {
      exchange_ = message.exchange;
      transit_uri_ = publisher_.uri() + "/E:" + exchange_;
      if (const auto key = encoder_.constant_routing_key()) transit_uri_.append("/RK:").append(*key);
    }
    step.set_transit_uri(transit_uri_);
    return success_;
  }

 private:
  Publisher publisher_;
  MessageEncoder encoder_;
  Relationship success_;
  std::string exchange_;  ///< the one in `transit_uri_`
  std::string transit_uri_;
};

class PublishAmqp final : public BatchSink {
 public:
  explicit PublishAmqp(Setup& setup) : broker_(setup), encoder_(setup), success_(setup.relationship("success")) {}

  Policy policy() const override { return {.bytes = batch_bytes}; }

  std::unique_ptr<Writer> make_writer(std::string_view /*task_id*/, Step& /*step*/) const override {
    return std::make_unique<AmqpWriter>(broker_, confirmed_, encoder_, success_);
  }

 private:
  BrokerSettings broker_;
  MessageEncoder encoder_;
  Relationship success_;
  mutable ConfirmedMessages confirmed_;
};

}  // namespace

Spec publish_amqp_spec() {
  return with_broker_settings({
      .type = "PublishAMQP",
      .summary = "Publishes each flowfile as a message to an exchange of an AMQP 0-9-1 broker, such as RabbitMQ.",
      .details =
          "A flowfile goes to `success` only once the broker has confirmed its message, so none is lost. Messages are "
          "persistent, unless `amqp$deliveryMode` is 0 or 1. AMQP cannot tell whether a message has arrived before: a "
          "cut "
          "connection repeats those whose confirms were outstanding, up to 2,000 for each task, and a crash also "
          "those that were confirmed since Sluice's last commit. To let consumers drop repeats, set `amqp$messageId` "
          "to `${uuid}`.\n\n"
          "A message fails alone if it reaches no queue, or if the broker refuses it, as for an exchange that does "
          "not exist, another user's `amqp$userId`, or its size. If an exchange is deleted while in use, or a topic "
          "permission refuses a key, the unconfirmed messages before the refused one may repeat.\n\n"
          "A broker that blocks publishers, for want of memory or disk, is an outage. So is a queue that rejects "
          "messages because it is full. One task keeps the order of its flowfiles, except that messages in flight may "
          "overtake a rejected one. Each try of a rejected message also reaches any other queue that it is routed "
          "to.\n\n"
          "The message's properties come from the attributes that ConsumeAMQP writes: `amqp$contentType`, "
          "`amqp$contentEncoding`, `amqp$deliveryMode`, `amqp$priority`, `amqp$correlationId`, `amqp$replyTo`, "
          "`amqp$expiration`, `amqp$messageId`, `amqp$timestamp`, `amqp$type`, `amqp$userId`, `amqp$appId` and "
          "`amqp$clusterId`. Each of them, like the routing key and a header's name, may have 255 bytes, and all "
          "headers together 128 KB.\n\n"
          "Headers from ConsumeAMQP arrive whole, even with the separator in a value, as long as `amqp$headers` is "
          "unchanged and both have the same `Header Separator`. With its `JSON String` they also stay numbers, "
          "booleans, arrays and tables, while times become numbers and bytes text. A message with the header `CC` or "
          "`BCC`, which would route it to further queues, fails.\n\n"
          "NiFi by default waits for no confirm, sends transient messages, and counts one that reaches no queue as a "
          "success. In `amqp$headers` it takes the braces for part of the headers, drops a header with `=` in its "
          "value, and reads no JSON.",
      .properties = MessageEncoder::properties(),
      .relationships = {{"success", "The broker has confirmed the message."},
                        {"failure", "The message reached no queue, was refused, or is beyond the protocol's limits."}},
      .example = R"({"Host Name": "rabbit", "User Name": "sluice", "Password": "secret", "Exchange Name": "orders",
                     "Routing Key": "${country}"})",
      .create = construct<PublishAmqp>,
      .nifi = {.values = {{"Delivery Guarantee", "AT_MOST_ONCE", "AT_LEAST_ONCE"}}},
  });
}

}  // namespace sluice::amqp_module
