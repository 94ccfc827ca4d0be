#pragma once

// Turns a flowfile into the frames of a message.

#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/modules/amqp/client/message_properties.hpp>
#include <sluice/flows/modules/amqp/publish/header_table.hpp>
#include <sluice/flows/modules/amqp/publish/message_batch.hpp>
#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice::amqp_module {

/// Each task has a copy. Not thread-safe.
class MessageEncoder {
 public:
  /// A larger body is read from the disk while it is sent.
  static constexpr ByteSize largest_buffered_body = mebibytes(1);

  explicit MessageEncoder(Setup& setup);

  /// The properties that it reads.
  static std::vector<PropertySpec> properties();

  /// Throws Error if no message can be made of the flowfile.
  void add(const FlowFile& flowfile, MessageBatch& batch, std::size_t frame_max, Step& step);

  /// Nothing if it depends on the flowfile.
  std::optional<std::string_view> constant_routing_key() const { return routing_key_.constant(); }

 private:
  amqp_basic_properties_t properties_of(const FlowFile& flowfile, Step& step);

  Expression exchange_;
  Expression routing_key_;
  std::optional<Regex> header_pattern_;
  std::string separator_;

  // What the message at hand points to.
  std::string exchange_text_;
  std::string routing_key_text_;
  std::vector<AttributeKey> attribute_keys_;
  std::deque<AttributeValue::Buffer> formatted_values_;
  HeaderTable headers_;
};

/// The method of a mandatory message, which the broker returns if no queue takes it.
void append_publish_method(ByteBuffer& out, std::string_view exchange, std::string_view routing_key);

}  // namespace sluice::amqp_module
