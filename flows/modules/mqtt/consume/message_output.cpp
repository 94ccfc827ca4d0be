#include <utility>
#include <vector>

#include <sluice/flows/modules/mqtt/client/client_properties.hpp>
#include <sluice/flows/modules/mqtt/consume/message_output.hpp>
#include <sluice/flows/sdk/messages/incoming_records.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::mqtt_module {
namespace {

using records::TypeKind;
using records::Value;

constexpr AttributeKey broker_key{"mqtt.broker"};
constexpr AttributeKey topic_key{"mqtt.topic"};
constexpr AttributeKey qos_key{"mqtt.qos"};
constexpr AttributeKey duplicate_key{"mqtt.isDuplicate"};
constexpr AttributeKey retained_key{"mqtt.isRetained"};

constexpr std::size_t max_topic_segments = 32;
constexpr std::size_t max_bundled_messages = 10'000;

/// A message is parsed in memory.
constexpr ByteSize max_parsed_size = mebibytes(64);

std::string_view qos_text(const Message& message) { return std::string_view("012").substr(message.envelope.qos, 1); }

void write_payload(const Message& message, Connection& connection, Step& step) {
  ContentWriter& content = step.content();
  connection.read_payload(message, [&](std::string_view piece) { content.write(piece); }, step.stop_token());
}

/// The base of the outputs, which knows the attributes.
class Output : public MessageOutput {
 protected:
  Output(Setup& setup, std::string brokers) : success_(setup.relationship("Message")), brokers_(std::move(brokers)) {
    while (segment_keys_.size() < max_topic_segments) {
      segment_keys_.emplace_back(fmt::format("mqtt.topic.segment.{}", segment_keys_.size()));
    }
  }

  /// Call it before the payload is read, which may overwrite the topic.
  void describe(const Message& message, FlowFile& flowfile) const {
    std::string repaired;
    std::string_view topic = repair_utf8(message.envelope.topic, repaired);
    flowfile.set(broker_key, brokers_);
    flowfile.set(topic_key, topic);
    flowfile.set(qos_key, qos_text(message));
    flowfile.set(duplicate_key, message.is_duplicate ? "true" : "false");
    flowfile.set(retained_key, message.envelope.retain ? "true" : "false");
    for (const AttributeName& key : segment_keys_) {
      const std::size_t end = topic.find('/');
      flowfile.set(key, topic.substr(0, end));
      if (end == std::string_view::npos) break;
      topic.remove_prefix(end + 1);
    }
  }

  FlowFile read_flowfile(const Message& message, Connection& connection, Step& step) const {
    FlowFile flowfile = step.create();
    describe(message, flowfile);
    write_payload(message, connection, step);
    flowfile.set_content(step.content().finish());
    return flowfile;
  }

  void send_bundle(FlowFile& bundle, Step& step) const {
    bundle.set(broker_key, brokers_);
    step.send(bundle, success_);
  }

  Relationship success() const { return success_; }

 private:
  Relationship success_;
  std::string brokers_;
  std::vector<AttributeName> segment_keys_;
};

class FlowFileOutput final : public Output {
 public:
  FlowFileOutput(Setup& setup, std::string brokers) : Output(setup, std::move(brokers)) {}

  std::size_t begin(Step& step) override { return step.room(); }

  void add(const Message& message, Connection& connection, Step& step) override {
    step.send(read_flowfile(message, connection, step), success());
  }

  void finish(Step& /*step*/) override {}
};

class DemarcatedOutput final : public Output {
 public:
  DemarcatedOutput(Setup& setup, std::string brokers, std::string demarcator)
      : Output(setup, std::move(brokers)), demarcator_(std::move(demarcator)) {}

  std::size_t begin(Step& /*step*/) override {
    count_ = 0;
    return max_bundled_messages;
  }

  void add(const Message& message, Connection& connection, Step& step) override {
    if (count_++ > 0) step.content().write(demarcator_);
    write_payload(message, connection, step);
  }

  void finish(Step& step) override {
    if (count_ == 0) return;
    FlowFile bundle = step.create();
    bundle.set_content(step.content().finish());
    send_bundle(bundle, step);
  }

 private:
  std::string demarcator_;
  std::size_t count_ = 0;
};

std::vector<records::Field> added_fields() {
  return {{"_topic", {TypeKind::string}},
          {"_qos", {TypeKind::int32}},
          {"_isDuplicate", {TypeKind::boolean}},
          {"_isRetained", {TypeKind::boolean}}};
}

class RecordOutput final : public Output, private messages::IncomingBatch {
 public:
  RecordOutput(Setup& setup, std::string brokers, const Framing& framing)
      : Output(setup, std::move(brokers)),
        failure_(setup.relationship("parse.failure")),
        adds_fields_(setup.boolean(property::adds_fields)),
        records_({.reader = framing.reader,
                  .writer = framing.writer,
                  .added_fields = adds_fields_ ? added_fields() : std::vector<records::Field>()}) {}

  std::size_t begin(Step& /*step*/) override {
    held_.clear();
    return max_bundled_messages;
  }

  void add(const Message& message, Connection& connection, Step& step) override {
    std::string repaired;
    std::string topic(repair_utf8(message.envelope.topic, repaired));
    if (message.payload_bytes > max_parsed_size.bytes) {
      const std::string reason = fmt::format("it is larger than {}", to_text(max_parsed_size));
      step.send_failed(read_flowfile(message, connection, step), failure_, explain(topic, reason));
      return;
    }
    Held& held = held_.emplace_back(Held{message, std::move(topic)});
    held.payload.reserve(message.payload_bytes);
    connection.read_payload(message, [&](std::string_view piece) { held.payload.append(piece); }, step.stop_token());
  }

  void finish(Step& step) override {
    for (Held& held : held_) held.message.envelope.topic = held.topic;
    if (!held_.empty()) records_.convert(*this, step);
    held_.clear();
  }

 private:
  /// A message, with copies of what it pointed to.
  struct Held {
    Message message;
    std::string topic;
    std::string payload;
  };

  static std::string explain(std::string_view topic, std::string_view reason) {
    return fmt::format("a message on the topic {} cannot be made into records: {}", topic, reason);
  }

  std::size_t size() const override { return held_.size(); }
  std::string_view bytes(std::size_t index) override { return held_[index].payload; }
  void set_attributes(std::size_t index, FlowFile& flowfile) override { describe(held_[index].message, flowfile); }

  records::SchemaPtr reshape(std::size_t index, Value& fields, const records::SchemaPtr& schema,
                             records::Arena& arena) override {
    if (!adds_fields_) return schema;
    const Message& message = held_[index].message;
    arena.set(fields, "_topic", Value::string(message.envelope.topic));
    arena.set(fields, "_qos", Value::number(qos_text(message)));
    arena.set(fields, "_isDuplicate", Value::boolean(message.is_duplicate));
    arena.set(fields, "_isRetained", Value::boolean(message.envelope.retain));
    return schema;
  }

  void send(FlowFile& bundle, std::span<const std::size_t> /*indexes*/, std::uint64_t /*record_count*/,
            Step& step) override {
    send_bundle(bundle, step);
  }

  void fail(std::size_t index, std::string reason, Step& step) override {
    FlowFile flowfile = step.create();
    describe(held_[index].message, flowfile);
    flowfile.set_content(step.store(held_[index].payload));
    step.send_failed(flowfile, failure_, explain(held_[index].topic, reason));
  }

  Relationship failure_;
  bool adds_fields_;
  messages::IncomingRecords records_;
  std::vector<Held> held_;
};

}  // namespace

std::unique_ptr<MessageOutput> make_message_output(Setup& setup, std::string brokers) {
  const Framing framing(setup);
  if (framing.reader && framing.writer) return std::make_unique<RecordOutput>(setup, std::move(brokers), framing);
  if (framing.demarcator.empty()) return std::make_unique<FlowFileOutput>(setup, std::move(brokers));
  return std::make_unique<DemarcatedOutput>(setup, std::move(brokers), framing.demarcator);
}

}  // namespace sluice::mqtt_module
