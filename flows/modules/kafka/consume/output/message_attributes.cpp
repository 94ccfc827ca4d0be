#include <algorithm>
#include <array>

#include <sluice/flows/modules/kafka/client/errors.hpp>
#include <sluice/flows/modules/kafka/consume/output/message_attributes.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::kafka_module {
namespace {

constexpr auto key_encoding_property = "Key Attribute Encoding";
constexpr auto pattern_property = "Header Name Pattern";
constexpr auto prefix_property = "Header Name Prefix";
constexpr auto encoding_property = "Header Encoding";

constexpr AttributeKey topic_key{"kafka.topic"};
constexpr AttributeKey partition_key{"kafka.partition"};
constexpr AttributeKey offset_key{"kafka.offset"};
constexpr AttributeKey max_offset_key{"kafka.max.offset"};
constexpr AttributeKey timestamp_key{"kafka.timestamp"};
constexpr AttributeKey key_key{"kafka.key"};
constexpr AttributeKey exact_key_key{"kafka.key.hex"};
constexpr AttributeKey count_key{"kafka.count"};
constexpr AttributeKey header_count_key{"kafka.header.count"};
constexpr AttributeKey tombstone_key{"kafka.tombstone"};
constexpr AttributeKey committed_key{"kafka.consumer.offsets.committed"};

/// No header becomes one of these, even where the message gives it no value. PublishKafka reads the last two.
constexpr std::array reserved_keys{AttributeKey("uuid"),
                                   topic_key,
                                   partition_key,
                                   offset_key,
                                   max_offset_key,
                                   timestamp_key,
                                   key_key,
                                   exact_key_key,
                                   count_key,
                                   header_count_key,
                                   tombstone_key,
                                   committed_key,
                                   AttributeKey("kafka.consumer.id"),
                                   AttributeKey("kafka.leader.epoch")};

/// As text they may grow threefold, and must then still fit `max_attribute_bytes`.
constexpr ByteSize max_key_and_header_size = mebibytes(16);

constexpr ByteSize max_exact_key_size = mebibytes(1);

constexpr std::size_t max_known_names = 32;

void set_number(FlowFile& flowfile, AttributeKey key, std::int64_t number) {
  flowfile.set(key, DecimalText(number).view());
}

std::string_view to_hex(std::string_view bytes, std::string& buffer) {
  constexpr std::string_view digits = "0123456789abcdef";
  buffer.resize(2 * bytes.size());
  char* next = buffer.data();
  for (const unsigned char byte : bytes) {
    *next++ = digits[byte >> 4U];
    *next++ = digits[byte & 15U];
  }
  return buffer;
}

void check_size(std::size_t bytes) {
  if (bytes > max_key_and_header_size.bytes) throw Error("its key and selected headers take more than 16 MB");
}

}  // namespace

MessageHeaders::MessageHeaders(const rd_kafka_message_t& message) {
  const rd_kafka_resp_err_t code = rd_kafka_message_headers(&message, &headers_);
  if (code == RD_KAFKA_RESP_ERR_NO_ERROR) {
    size_ = rd_kafka_header_cnt(headers_);
  } else if (code != RD_KAFKA_RESP_ERR__NOENT) {
    throw Error("its headers cannot be read: {}", describe(code));
  }
}

MessageHeaders::Header MessageHeaders::operator[](std::size_t index) const {
  const char* name = "";
  const void* value = nullptr;
  std::size_t size = 0;
  rd_kafka_header_get_all(headers_, index, &name, &value, &size);
  if (value == nullptr) return {name, std::nullopt};
  return {name, std::string_view(static_cast<const char*>(value), size)};
}

std::vector<PropertySpec> MessageAttributes::properties() {
  return {
      {.name = key_encoding_property,
       .summary = "How the key is written to `kafka.key`. With `utf-8`, bytes that are not valid become U+FFFD, and "
                  "`kafka.key.hex` "
                  "has the true key.",
       .type = PropertyType::choice,
       .default_value = "utf-8",
       .choices = {{"utf-8", "UTF-8 Encoded"}, {"hex", "Hex Encoded"}, {"do-not-add", "Do Not Add Key as Attribute"}}},
      {.name = pattern_property,
       .summary = "Headers whose whole name matches become attributes. Without it none does.",
       .type = PropertyType::regex},
      {prefix_property, "Goes before the names of those attributes."},
      {.name = encoding_property,
       .summary = "The character set of the headers' values. `ISO-8859-1` keeps binary values whole.",
       .default_value = "UTF-8"},
  };
}

std::vector<AttributeSpec> MessageAttributes::written() {
  const auto row = [](AttributeKey key, std::string summary) {
    return AttributeSpec{std::string(key.name()), std::move(summary)};
  };
  return {
      row(topic_key, "The topic."),
      row(partition_key, "The partition."),
      row(offset_key, "The offset of the message, or of a bundle's first."),
      row(max_offset_key, "The offset of a bundle's last message."),
      row(timestamp_key, "The message's timestamp, or the earliest in a bundle, in milliseconds since 1970."),
      row(key_key, "The key, if there is one. A bundle has it only with `Separate By Key`."),
      row(exact_key_key,
          "A key of up to 1 MB that is not valid UTF-8, in hexadecimal. PublishKafka sends these bytes as long as the "
          "key that it would send is still their text."),
      row(count_key, "How many messages a bundle has, or with `RECORD` how many records."),
      row(header_count_key, "How many headers the message has. A bundle does not have it."),
      row(tombstone_key, "`true` if the message has no value, as opposed to an empty one."),
      row(committed_key, "The value of `Commit Offsets`."),
  };
}

MessageAttributes::MessageAttributes(Setup& setup, bool commits_offsets)
    : key_encoding_(setup.text(key_encoding_property) == "hex"     ? KeyEncoding::hex
                    : setup.text(key_encoding_property) == "utf-8" ? KeyEncoding::utf8
                                                                   : KeyEncoding::none),
      header_prefix_(setup.text(prefix_property)),
      header_charset_(read_charset(setup, encoding_property)),
      commits_offsets_(commits_offsets ? "true" : "false") {
  if (setup.has(pattern_property)) {
    header_pattern_ = setup.regex(pattern_property);
  } else if (setup.has(prefix_property)) {
    setup.warn(prefix_property, fmt::format("it has no effect without a {}", pattern_property));
  }
}

const MessageAttributes::KnownName& MessageAttributes::look_up(std::string_view name) {
  for (const KnownName& known : known_names_) {
    if (known.name == name) return known;
  }
  KnownName added{std::string(name), std::nullopt};
  if (!name.empty() && header_pattern_->matches(name)) {
    AttributeName attribute(header_prefix_ + std::string(repair_utf8(name, buffer_)));
    if (std::ranges::find(reserved_keys, AttributeKey(attribute)) == reserved_keys.end())
      added.attribute = std::move(attribute);
  }
  if (known_names_.size() < max_known_names) return known_names_.emplace_back(std::move(added));
  return known_names_[next_replaced_++ % max_known_names] = std::move(added);
}

std::size_t MessageAttributes::key_bytes(const rd_kafka_message_t& message) const {
  return key_encoding_ == KeyEncoding::none ? 0 : message.key_len;
}

template <class Visit>
void MessageAttributes::each_selected(const rd_kafka_message_t& message, const MessageHeaders& headers, Visit visit) {
  std::size_t bytes = key_bytes(message);
  check_size(bytes);
  if (!header_pattern_) return;
  std::size_t count = 0;
  for (std::size_t index = 0; index < headers.size(); ++index) {
    const auto [name, value] = headers[index];
    const KnownName& known = look_up(name);
    if (!known.attribute) continue;
    if (++count > MessageHeaders::max_count)
      throw Error("more than {} of its headers match the {}", MessageHeaders::max_count, pattern_property);
    check_size(bytes += known.attribute->name().size() + value.value_or("").size());
    visit(*known.attribute, value.value_or(""));
  }
}

std::string_view MessageAttributes::key_text(std::string_view key) {
  return key_encoding_ == KeyEncoding::hex ? to_hex(key, buffer_) : repair_utf8(key, buffer_);
}

std::string_view MessageAttributes::header_text(std::string_view value) {
  return header_charset_.decode_for_search(value, buffer_).text;
}

void MessageAttributes::set_key(const rd_kafka_message_t& message, FlowFile& flowfile) {
  const std::optional<std::string_view> key = key_of(message);
  if (!key || key_encoding_ == KeyEncoding::none) return;
  const std::string_view text = key_text(*key);
  const bool is_damaged = key_encoding_ == KeyEncoding::utf8 && text != *key;
  flowfile.set(key_key, text);
  if (is_damaged && key->size() <= max_exact_key_size.bytes) flowfile.set(exact_key_key, to_hex(*key, buffer_));
}

void MessageAttributes::set_place(const rd_kafka_message_t& message, FlowFile& flowfile) const {
  flowfile.set(topic_key, rd_kafka_topic_name(message.rkt));
  set_number(flowfile, partition_key, message.partition);
  set_number(flowfile, offset_key, message.offset);
  set_number(flowfile, timestamp_key, rd_kafka_message_timestamp(&message, nullptr));
  flowfile.set(committed_key, commits_offsets_);
}

void MessageAttributes::set_all(const rd_kafka_message_t& message, FlowFile& flowfile) {
  const MessageHeaders headers(message);
  set_place(message, flowfile);
  set_number(flowfile, header_count_key, static_cast<std::int64_t>(headers.size()));
  each_selected(message, headers,
                [&](const AttributeName& name, std::string_view value) { flowfile.set(name, header_text(value)); });
  set_key(message, flowfile);
  if (is_tombstone(message)) flowfile.set(tombstone_key, "true");
}

void MessageAttributes::set_for_bundle(MessageOutput::Messages messages, std::uint64_t count, bool has_one_key,
                                       FlowFile& bundle) {
  const rd_kafka_message_t& first = *messages.front();
  if (header_pattern_) {
    const FlowFile as_written = bundle;
    each_selected(first, MessageHeaders(first), [&](const AttributeName& name, std::string_view value) {
      if (name.name() == "filename" || name.name() == "path" || !as_written.get(name))
        bundle.set(name, header_text(value));
    });
  }
  set_place(first, bundle);
  std::int64_t earliest = INT64_MAX;
  for (const rd_kafka_message_t* message : messages)
    earliest = std::min(earliest, rd_kafka_message_timestamp(message, nullptr));
  set_number(bundle, timestamp_key, earliest);
  set_number(bundle, max_offset_key, messages.back()->offset);
  set_number(bundle, count_key, static_cast<std::int64_t>(count));
  if (has_one_key) set_key(first, bundle);
}

void MessageAttributes::header_signature(const rd_kafka_message_t& message, std::string& signature) {
  signature.clear();
  if (!header_pattern_) {
    check_size(key_bytes(message));
    return;
  }
  each_selected(message, MessageHeaders(message), [&](const AttributeName& name, std::string_view value) {
    signature.append(name.name()).append(1, '\0').append(DecimalText(value.size()).view()).append(1, ':').append(value);
  });
}

}  // namespace sluice::kafka_module
