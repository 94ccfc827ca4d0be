#include <algorithm>
#include <cmath>
#include <span>

#include <sluice/flows/modules/amqp/client/broker_settings.hpp>
#include <sluice/flows/modules/amqp/client/message_properties.hpp>
#include <sluice/flows/modules/amqp/consume/message_attributes.hpp>
#include <sluice/flows/sdk/base64.hpp>
#include <sluice/flows/sdk/json.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::amqp_module {
namespace {

constexpr auto header_format = "Header Output Format";
constexpr auto header_prefix = "Header Key Prefix";
constexpr auto remove_braces = "Remove Curly Braces";

constexpr auto as_separated = "Comma-Separated String";
constexpr auto as_json = "JSON String";
constexpr auto as_attributes = "FlowFile Attributes";

constexpr AttributeKey exchange_attribute = "amqp$exchange";
constexpr AttributeKey routing_key_attribute = "amqp$routingKey";
constexpr AttributeKey redelivered_attribute = "amqp$redelivered";

template <class Container>
auto entries_of(const Container& container) {
  return std::span(container.entries, static_cast<std::size_t>(container.num_entries));
}

/// By appending zeros, since the product may not fit a number.
std::string millis_text(std::uint64_t seconds) { return seconds == 0 ? "0" : std::to_string(seconds) + "000"; }

std::string decimal_text(const amqp_decimal_t& decimal) {
  const std::int64_t unscaled = static_cast<std::int32_t>(decimal.value);
  std::string digits = fmt::format("{:0{}}", std::abs(unscaled), decimal.decimals + 1);
  if (decimal.decimals > 0) digits.insert(digits.size() - decimal.decimals, ".");
  return unscaled < 0 ? '-' + digits : digits;
}

/// With the fewest digits that tell it from other floats.
std::string float_text(float number) {
  return java_double_text(std::isfinite(number) ? std::stod(fmt::format("{}", number)) : number);
}

/// Of anything but an array or a table.
std::string scalar_text(const amqp_field_value_t& field) {
  const auto& value = field.value;
  switch (field.kind) {
    case AMQP_FIELD_KIND_UTF8:
    case AMQP_FIELD_KIND_BYTES: {
      const std::string_view bytes = text_of(value.bytes);
      return is_valid_utf8(bytes) ? std::string(bytes) : codecs::encode_base64(bytes);
    }
    case AMQP_FIELD_KIND_BOOLEAN:
      return value.boolean != 0 ? "true" : "false";
    case AMQP_FIELD_KIND_I8:
      return std::to_string(value.i8);
    case AMQP_FIELD_KIND_U8:
      return std::to_string(value.u8);
    case AMQP_FIELD_KIND_I16:
      return std::to_string(value.i16);
    case AMQP_FIELD_KIND_U16:
      return std::to_string(value.u16);
    case AMQP_FIELD_KIND_I32:
      return std::to_string(value.i32);
    case AMQP_FIELD_KIND_U32:
      return std::to_string(value.u32);
    case AMQP_FIELD_KIND_I64:
      return std::to_string(value.i64);
    case AMQP_FIELD_KIND_U64:
      return std::to_string(value.u64);
    case AMQP_FIELD_KIND_F32:
      return float_text(value.f32);
    case AMQP_FIELD_KIND_F64:
      return java_double_text(value.f64);
    case AMQP_FIELD_KIND_DECIMAL:
      return decimal_text(value.decimal);
    case AMQP_FIELD_KIND_TIMESTAMP:
      return millis_text(value.u64);
    default:
      return "null";
  }
}

/// As Java prints lists and maps: `[1, 2]` and `{a=1, b=2}`.
void append_text(const amqp_field_value_t& field, std::string& out) {
  std::string_view comma;
  if (field.kind == AMQP_FIELD_KIND_ARRAY) {
    out += '[';
    for (const amqp_field_value_t& element : entries_of(field.value.array)) {
      append_text(element, out.append(std::exchange(comma, ", ")));
    }
    out += ']';
  } else if (field.kind == AMQP_FIELD_KIND_TABLE) {
    out += '{';
    for (const amqp_table_entry_t& entry : entries_of(field.value.table)) {
      append_text(entry.value, out.append(std::exchange(comma, ", ")).append(text_of(entry.key)).append("="));
    }
    out += '}';
  } else {
    out += scalar_text(field);
  }
}

void write_json(const amqp_field_value_t& field, json::JsonWriter& writer) {
  if (field.kind == AMQP_FIELD_KIND_ARRAY) {
    writer.begin_array();
    for (const amqp_field_value_t& element : entries_of(field.value.array)) write_json(element, writer);
    writer.end_array();
  } else if (field.kind == AMQP_FIELD_KIND_TABLE) {
    writer.begin_object();
    for (const amqp_table_entry_t& entry : entries_of(field.value.table)) {
      writer.key(text_of(entry.key));
      write_json(entry.value, writer);
    }
    writer.end_object();
  } else if (const std::string text = scalar_text(field); field.kind == AMQP_FIELD_KIND_UTF8 ||
                                                          field.kind == AMQP_FIELD_KIND_BYTES || text == "NaN" ||
                                                          text.ends_with("Infinity")) {
    writer.string(text);
  } else {
    writer.literal(text);
  }
}

/// Whether splitting a list would not give back this entry of it, which is `name` or `name=value`.
bool could_be_misread(std::string_view entry, std::size_t name_size, std::string_view separator) {
  const std::string_view name = entry.substr(0, name_size);
  const std::string_view value = entry.substr(std::min(name_size + 1, entry.size()));
  return name.empty() || name.find_first_of("={\"") != std::string_view::npos || trim(name) != name ||
         trim(value) != value || entry.find(separator) != std::string_view::npos;
}

}  // namespace

MessageAttributes::MessageAttributes(Setup& setup)
    : format_(setup.text(header_format) == as_separated ? HeaderFormat::separated
              : setup.text(header_format) == as_json    ? HeaderFormat::json
                                                        : HeaderFormat::attributes),
      prefix_(setup.text(header_prefix) + '.'),
      separator_(header_separator_of(setup)),
      has_braces_(!setup.boolean(remove_braces)) {}

void MessageAttributes::set_text(FlowFile& flowfile, AttributeKey key, std::string_view bytes) {
  flowfile.set(key, repair_utf8(bytes, repaired_));
}

void MessageAttributes::set_delivery(FlowFile& flowfile, const amqp_basic_deliver_t& delivery) {
  set_text(flowfile, exchange_attribute, text_of(delivery.exchange));
  set_text(flowfile, routing_key_attribute, text_of(delivery.routing_key));
  if (delivery.redelivered != 0) flowfile.set(redelivered_attribute, "true");
}

void MessageAttributes::set_properties(FlowFile& flowfile, const amqp_basic_properties_t& properties) {
  const auto has = [&](amqp_flags_t flag) { return (properties._flags & flag) != 0; };
  for (const auto& it : text_properties) {
    if (has(it.flag)) set_text(flowfile, it.attribute, text_of(properties.*it.field));
  }
  for (const auto& it : octet_properties) {
    if (has(it.flag)) flowfile.set(it.attribute, DecimalText(std::uint64_t{properties.*it.field}).view());
  }
  if (has(AMQP_BASIC_TIMESTAMP_FLAG)) flowfile.set(timestamp_attribute, millis_text(properties.timestamp));
  if (has(AMQP_BASIC_HEADERS_FLAG)) set_headers(flowfile, properties.headers);
}

void MessageAttributes::set_headers(FlowFile& flowfile, const amqp_table_t& headers) {
  if (format_ == HeaderFormat::json) {
    json::JsonWriter writer;
    write_json({AMQP_FIELD_KIND_TABLE, {.table = headers}}, writer);
    flowfile.set(headers_attribute, writer.text());
  } else if (format_ == HeaderFormat::attributes) {
    for (const amqp_table_entry_t& header : entries_of(headers)) {
      if (header.value.kind == AMQP_FIELD_KIND_VOID) continue;
      const std::string name = std::string(prefix_).append(repair_utf8(text_of(header.key), repaired_));
      text_.clear();
      append_text(header.value, text_);
      set_text(flowfile, name, text_);
    }
  } else {
    set_header_list(flowfile, headers);
  }
}

void MessageAttributes::set_header_list(FlowFile& flowfile, const amqp_table_t& headers) {
  text_ = has_braces_ ? "{" : "";
  std::string_view separator;
  bool is_ambiguous = false;
  for (const amqp_table_entry_t& header : entries_of(headers)) {
    const std::size_t start = text_.append(std::exchange(separator, separator_)).size();
    text_.append(text_of(header.key));
    if (header.value.kind != AMQP_FIELD_KIND_VOID) append_text(header.value, text_ += '=');
    is_ambiguous = is_ambiguous || could_be_misread(std::string_view(text_).substr(start), header.key.len, separator_);
  }
  if (has_braces_) text_ += '}';
  set_text(flowfile, headers_attribute, text_);
  if (!is_ambiguous) return;

  json::JsonWriter writer;
  writer.begin_object();
  for (const amqp_table_entry_t& header : entries_of(headers)) {
    writer.key(repair_utf8(text_of(header.key), repaired_));
    text_.clear();
    append_text(header.value, text_);
    header.value.kind == AMQP_FIELD_KIND_VOID ? writer.literal("null") : writer.string(repair_utf8(text_, repaired_));
  }
  writer.end_object();
  flowfile.set(exact_headers_attribute, writer.text());
}

void MessageAttributes::describe(Spec& spec) {
  spec.properties.insert(
      spec.properties.end(),
      {{.name = header_format,
        .summary = "How the message's headers become attributes: as `{a=1,b=2}` or as a JSON object in `amqp$headers`, "
                   "or each as an attribute. The first form has no escapes: see `amqp$exactHeaders`.",
        .type = PropertyType::choice,
        .default_value = as_separated,
        .choices = {{as_separated}, {as_json}, {as_attributes}}},
       {header_prefix, "For `FlowFile Attributes`: what comes before a dot and the header's name.", PropertyType::text,
        "consume.amqp"},
       {header_separator, "For `Comma-Separated String`: the character between headers.", PropertyType::text, ","},
       {remove_braces, "For `Comma-Separated String`: whether to leave out the braces.", PropertyType::boolean,
        "false"}});
  spec.nifi.old_keys.push_back({"header.format", header_format});

  const auto add = [&](AttributeKey key, const char* summary) {
    spec.writes.push_back({std::string(key.name()), summary});
  };
  add(exchange_attribute, "The exchange that the message was published to.");
  add(routing_key_attribute, "Its routing key.");
  add(redelivered_attribute, "`true` if the broker has delivered it before, so that it may be a repeat. Else absent.");
  add(headers_attribute,
      "Its headers, in the order of the message. Times are in milliseconds since 1970, and bytes that are not UTF-8 in "
      "Base64. This and those below are absent if the message lacks them.");
  add(exact_headers_attribute,
      "The same as a JSON object of texts, only if a `Comma-Separated String` could be misread, as with the separator "
      "in a value. PublishAMQP goes by it while `amqp$headers` is unchanged.");
  add(timestamp_attribute, "Its timestamp, in milliseconds since 1970.");
  for (const auto& it : text_properties) add(it.attribute, it.summary);
  for (const auto& it : octet_properties) add(it.attribute, it.summary);
}

}  // namespace sluice::amqp_module
