#include <algorithm>

#include <sluice/flows/modules/amqp/client/broker_settings.hpp>
#include <sluice/flows/modules/amqp/publish/message_encoder.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::amqp_module {
namespace {

constexpr auto exchange_name = "Exchange Name";
constexpr auto routing_key = "Routing Key";
constexpr auto headers_source = "Headers Source";
constexpr auto headers_pattern = "Headers Pattern";

constexpr auto from_attributes = "FLOWFILE_ATTRIBUTES";
constexpr auto from_list = "AMQP_HEADERS_ATTRIBUTE";

/// As in NiFi, a value that is no such number is left out, with a warning.
std::optional<std::int64_t> number_in(const FlowFile& flowfile, AttributeKey key, std::int64_t most, Step& step) {
  const AttributeValue value = flowfile.get(key);
  if (!value) return std::nullopt;
  AttributeValue::Buffer buffer;
  const std::optional<std::int64_t> number = parse_integer(value.text(buffer));
  if (number && *number >= 0 && *number <= most) return number;
  step.log(LogLevel::warn, fmt::format("{} is left out, since it is not a number from 0 to {}", key.name(), most));
  return std::nullopt;
}

/// Whether it has something for which RabbitMQ is known to close the channel.
bool is_suspect(const amqp_basic_properties_t& properties, const std::vector<amqp_table_entry_t>& headers) {
  const std::string_view expiration = text_of(properties.expiration);
  const bool has_odd_expiration =
      (properties._flags & AMQP_BASIC_EXPIRATION_FLAG) != 0 &&
      (expiration.empty() || expiration.size() > 9 || expiration.find_first_not_of("0123456789") != std::string::npos);
  return has_odd_expiration || text_of(properties.reply_to) == "amq.rabbitmq.reply-to" ||
         std::ranges::any_of(headers, [](const auto& it) { return is_routing_header(text_of(it.key)); });
}

}  // namespace

void append_publish_method(ByteBuffer& out, std::string_view exchange, std::string_view routing_key) {
  const amqp_basic_publish_t method{
      .exchange = bytes_of(exchange), .routing_key = bytes_of(routing_key), .mandatory = 1};
  append_method(out, work_channel, AMQP_BASIC_PUBLISH_METHOD, &method);
}

MessageEncoder::MessageEncoder(Setup& setup)
    : exchange_(setup.expression(exchange_name)),
      routing_key_(setup.expression(routing_key)),
      separator_(header_separator_of(setup)) {
  if (setup.text(headers_source) != from_attributes) {
    if (setup.has(headers_pattern)) setup.warn(headers_pattern, "it has no effect with this `Headers Source`");
  } else if (setup.has(headers_pattern)) {
    header_pattern_ = setup.regex(headers_pattern);
  } else {
    setup.refuse(headers_pattern, "it is needed to choose the attributes that become headers");
  }
}

void MessageEncoder::add(const FlowFile& flowfile, MessageBatch& batch, std::size_t frame_max, Step& step) {
  const std::string_view exchange =
      checked_short(trim(exchange_.text(flowfile, exchange_text_)), "the exchange's name");
  const std::string_view key = checked_short(routing_key_.text(flowfile, routing_key_text_), "the routing key");
  const amqp_basic_properties_t properties = properties_of(flowfile, step);
  OutgoingMessage message{.flowfile = flowfile.uuid(),
                          .exchange = std::string(exchange),
                          .user_id = std::string(text_of(properties.user_id)),
                          .body_size = flowfile.size(),
                          .method_at = batch.frames.size(),
                          .is_suspect = is_suspect(properties, headers_.entries())};
  // An empty user id is checked too.
  if ((properties._flags & AMQP_BASIC_USER_ID_FLAG) != 0 && message.user_id.empty()) message.is_suspect = true;

  append_publish_method(batch.frames, exchange, key);
  message.header_at = batch.frames.size();
  append_content_header(batch.frames, properties, message.body_size, frame_max);
  message.body_at = batch.frames.size();
  if (message.body_size > largest_buffered_body.bytes) {
    batch.streamed_body = flowfile.content();
  } else {
    append_body(batch.frames, step.read(flowfile), frame_max);
  }
  message.end = batch.frames.size();
  batch.messages.push_back(std::move(message));
}

amqp_basic_properties_t MessageEncoder::properties_of(const FlowFile& flowfile, Step& step) {
  formatted_values_.clear();
  const auto text_in = [&](const AttributeValue& value) {
    return value.kind == AttributeValue::Kind::text ? value.view : value.text(formatted_values_.emplace_back());
  };
  amqp_basic_properties_t properties{._flags = AMQP_BASIC_DELIVERY_MODE_FLAG | AMQP_BASIC_HEADERS_FLAG,
                                     .delivery_mode = AMQP_DELIVERY_PERSISTENT};
  for (const auto& it : text_properties) {
    if (const AttributeValue value = flowfile.get(it.attribute)) {
      properties._flags |= it.flag;
      properties.*it.field = bytes_of(checked_short(text_in(value), it.attribute.name()));
    }
  }
  for (const auto& it : octet_properties) {
    const std::int64_t most =
        it.flag == AMQP_BASIC_DELIVERY_MODE_FLAG ? std::int64_t{AMQP_DELIVERY_PERSISTENT} : UINT8_MAX;
    if (const auto number = number_in(flowfile, it.attribute, most, step)) {
      properties._flags |= it.flag;
      properties.*it.field = static_cast<std::uint8_t>(*number);
    }
  }
  if (const auto millis = number_in(flowfile, timestamp_attribute, INT64_MAX, step)) {
    properties._flags |= AMQP_BASIC_TIMESTAMP_FLAG;
    properties.timestamp = static_cast<std::uint64_t>(*millis / 1000);
  }

  headers_.clear();
  if (header_pattern_) {
    flowfile.list_attributes(attribute_keys_);
    for (const AttributeKey key : attribute_keys_) {
      if (header_pattern_->matches(key.name())) headers_.add(key.name(), text_in(flowfile.get(key)));
    }
  } else if (const AttributeValue list = flowfile.get(headers_attribute)) {
    const AttributeValue exact = flowfile.get(exact_headers_attribute);
    headers_.add_all(text_in(list), exact ? text_in(exact) : std::string_view(), separator_);
  }
  properties.headers = headers_.table();
  return properties;
}

std::vector<PropertySpec> MessageEncoder::properties() {
  return {{.name = exchange_name,
           .summary = "The exchange. The default one, whose name is empty, routes to the queue that the key names.",
           .default_value = "",
           .expressions = Expressions::flowfile,
           .may_be_empty = true},
          {.name = routing_key,
           .summary = "The routing key.",
           .required = true,
           .expressions = Expressions::flowfile,
           .may_be_empty = true},
          {.name = "Delivery Guarantee",
           .summary = "It always waits for the broker's confirms. The importer replaces NiFi's `AT_MOST_ONCE`.",
           .type = PropertyType::choice,
           .default_value = "AT_LEAST_ONCE",
           .choices = {{"AT_LEAST_ONCE", "At least once"}}},
          {.name = headers_source,
           .summary = "Whether the headers are those in `amqp$headers`, as in `a=1,b=2`, `{a=1,b=2}` or a JSON object, "
                      "or the attributes that `Headers Pattern` chooses. Their values are text, except in JSON.",
           .type = PropertyType::choice,
           .default_value = from_list,
           .choices = {{from_attributes, "FlowFile Attributes"}, {from_list, "AMQP Headers Attribute"}},
           .dependents = {{headers_pattern, from_attributes, true}}},
          {.name = headers_pattern,
           .summary = "For `FlowFile Attributes`: those whose whole names match become headers of the same names.",
           .type = PropertyType::regex,
           .expressions = Expressions::environment},
          {header_separator, "The character between the headers in `amqp$headers`.", PropertyType::text, ","}};
}

}  // namespace sluice::amqp_module
