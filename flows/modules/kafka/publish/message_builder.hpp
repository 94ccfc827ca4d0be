#pragma once

// Turns a flowfile into Kafka messages, by PublishKafka's properties.

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include <sluice/flows/modules/kafka/publish/message.hpp>
#include <sluice/flows/modules/kafka/publish/publish_settings.hpp>
#include <sluice/flows/sdk/messages/outgoing_messages.hpp>

namespace sluice::kafka_module::publishing {

/// One for each task. open() and next() throw Error if the flowfile is at fault.
class MessageBuilder {
 public:
  /// The settings must outlive it.
  explicit MessageBuilder(const PublishSettings& settings);

  /// The flowfile and the step must stay valid until the last message has been used.
  void open(const FlowFile& flowfile, Step& step);

  /// Valid until the next call. Null after the last.
  const Message* next();

  /// Whether the open flowfile is one message, and is not cut into any number.
  bool is_whole() const { return is_whole_; }

  /// The topic of the last message, or else the flowfile's. Valid until the next open(), or the next message.
  std::string_view topic() const { return message_.topic; }

 private:
  const Message* tombstone();
  std::optional<std::string_view> key_of(const FlowFile& flowfile);
  void collect_headers(const FlowFile& flowfile);
  bool is_header(std::string_view attribute, const Regex& pattern);
  void unwrap(const records::Record& record);
  void read_metadata(const records::Value& metadata);
  void read_headers(const records::Value& headers);

  const PublishSettings& settings_;
  messages::OutgoingMessages values_;
  messages::MessagePrinter key_printer_;
  messages::MessagePrinter value_printer_;  ///< for a wrapper's `value`
  std::map<std::string, bool, std::less<>> is_header_;

  // Of the open flowfile.
  const FlowFile* flowfile_ = nullptr;
  Message model_;  ///< what its messages share
  Message message_;
  bool is_whole_ = true;
  bool may_be_tombstone_ = false;  ///< it is one unless it has a record
  bool has_values_ = true;         ///< `values_` is open
  std::string key_field_;

  // What the messages point into.
  std::string topic_;
  std::string record_topic_;  ///< a copy, since topic() outlasts the last record
  std::string demarcator_;
  std::string key_text_;
  std::string key_bytes_;
  AttributeValue::Buffer key_digits_{};
  std::vector<AttributeKey> attribute_names_;
  std::vector<Header> headers_;
  records::Arena header_texts_;
};

}  // namespace sluice::kafka_module::publishing
