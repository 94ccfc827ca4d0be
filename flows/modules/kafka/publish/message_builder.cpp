#include <charconv>
#include <cstdlib>
#include <utility>

#include <sluice/flows/modules/kafka/publish/message_builder.hpp>
#include <sluice/flows/sdk/records.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::kafka_module::publishing {
namespace {

constexpr AttributeKey key_attribute = "kafka.key";
constexpr AttributeKey exact_key_attribute = "kafka.key.hex";
constexpr AttributeKey tombstone_attribute = "kafka.tombstone";

constexpr std::size_t max_remembered_names = 1000;

std::uint64_t magnitude(std::int64_t number) {
  return number < 0 ? 0 - static_cast<std::uint64_t>(number) : static_cast<std::uint64_t>(number);
}

/// What Java's String.hashCode() would return.
std::int32_t java_hash(std::string_view text) {
  std::uint32_t hash = 0;
  if (is_ascii(text)) {
    for (const char unit : text) hash = 31 * hash + static_cast<unsigned char>(unit);
    return static_cast<std::int32_t>(hash);
  }
  const std::string units = encode_text(text, "UTF-16BE");
  for (std::size_t at = 0; at + 1 < units.size(); at += 2)
    hash = 31 * hash + 256U * static_cast<unsigned char>(units[at]) + static_cast<unsigned char>(units[at + 1]);
  return static_cast<std::int32_t>(hash);
}

void decode_hex(std::string_view digits, std::string& bytes) {
  bytes.clear();
  for (std::size_t at = 0; at < digits.size(); at += 2) {
    std::uint8_t byte = 0;
    const char* const first = &digits[at];
    if (at + 1 == digits.size() || std::from_chars(first, first + 2, byte, 16).ptr != first + 2)
      throw Error("its key is not pairs of hexadecimal digits, as Kafka Key Attribute Encoding says it is");
    bytes.push_back(static_cast<char>(byte));
  }
}

/// Null if the member is missing or null.
const records::Value* member_of(const records::Value& object, std::string_view name) {
  const records::Value* value = object.find(name);
  return value != nullptr && !value->is_null() ? value : nullptr;
}

}  // namespace

MessageBuilder::MessageBuilder(const PublishSettings& settings)
    : settings_(settings),
      values_({.reader = settings.reader,
               .writer = settings.unwraps ? nullptr : settings.writer,
               .max_size = settings.max_size,
               .limit_name = PublishSettings::max_size_property}),
      key_printer_(settings.key_writer, PublishSettings::key_writer_property),
      value_printer_(settings.writer, PublishSettings::writer_property) {}

void MessageBuilder::open(const FlowFile& flowfile, Step& step) {
  flowfile_ = &flowfile;
  model_ = {};
  if (settings_.partitioner == Partitioner::by_expression)
    model_.partition = magnitude(java_hash(settings_.partition.text(flowfile, topic_)));
  model_.topic = settings_.topic.text(flowfile, topic_);
  if (settings_.key_field) key_field_ = settings_.key_field->text(flowfile);
  if (settings_.reader) {
    key_printer_.begin(flowfile);
    value_printer_.begin(flowfile);
  }
  if (!settings_.unwraps) {
    if (!settings_.key_field) model_.key = key_of(flowfile);
    collect_headers(flowfile);
    model_.headers = headers_;
  }
  message_ = model_;

  const std::string_view demarcator = settings_.reader ? "" : settings_.demarcator.text(flowfile, demarcator_);
  is_whole_ = !settings_.reader && demarcator.empty();
  may_be_tombstone_ = (settings_.reader || flowfile.size() == 0) && flowfile.get(tombstone_attribute).text() == "true";
  // A reader may refuse content that is empty.
  has_values_ = !may_be_tombstone_ || flowfile.size() > 0;
  if (has_values_) values_.open(flowfile, step, demarcator);
}

const Message* MessageBuilder::next() {
  const std::optional<std::string_view> value = has_values_ ? values_.next() : std::nullopt;
  const bool is_tombstone = std::exchange(may_be_tombstone_, false) && !value;
  if (!value) return is_tombstone ? tombstone() : nullptr;
  try {
    message_.value = value;
    if (settings_.key_field) message_.key = key_printer_.print_field(values_.record(), values_.schema(), key_field_);
    if (settings_.unwraps) unwrap(values_.record());
  } catch (const Error& error) {
    throw Error("{}: {}", values_.location(), error.what());
  }
  values_.check_size(message_.size());
  return &message_;
}

/// It has no record to take a key from, so it always has the flowfile's.
const Message* MessageBuilder::tombstone() {
  message_.key = key_of(*flowfile_);
  values_.check_size(message_.size());
  return &message_;
}

std::optional<std::string_view> MessageBuilder::key_of(const FlowFile& flowfile) {
  std::string_view key;
  if (settings_.key) {
    key = settings_.key->text(flowfile, key_text_);
  } else {
    const AttributeValue attribute = flowfile.get(key_attribute);
    if (!attribute || settings_.key_encoding == KeyEncoding::no_attribute) return std::nullopt;
    key = attribute.text(key_digits_);
  }
  if (settings_.key_encoding == KeyEncoding::hex) {
    decode_hex(key, key_bytes_);
    return key_bytes_;
  }
  // ConsumeKafka has replaced the bytes of a binary key that are not UTF-8, and kept the true key beside it.
  if (key.find("\uFFFD") == std::string_view::npos) return key;
  decode_hex(flowfile.get(exact_key_attribute).text(), key_bytes_);
  std::string repaired;
  return repair_utf8(key_bytes_, repaired) == key ? std::string_view(key_bytes_) : key;
}

bool MessageBuilder::is_header(std::string_view attribute, const Regex& pattern) {
  if (const auto known = is_header_.find(attribute); known != is_header_.end()) return known->second;
  if (is_header_.size() == max_remembered_names) is_header_.clear();
  return is_header_.emplace(attribute, pattern.matches(attribute)).first->second;
}

void MessageBuilder::collect_headers(const FlowFile& flowfile) {
  if (!settings_.header_pattern) return;
  headers_.clear();
  header_texts_.clear();
  flowfile.list_attributes(attribute_names_);
  for (const AttributeKey& name : attribute_names_) {
    if (!is_header(name.name(), *settings_.header_pattern)) continue;
    AttributeValue::Buffer digits;
    const std::string_view text = flowfile.get(name).text(digits);
    const codecs::ContentCharset& charset = settings_.header_charset;
    headers_.push_back({name.name(), charset.is_utf8 ? header_texts_.keep(text)
                                                     : header_texts_.keep(encode_text(text, charset.name))});
  }
}

void MessageBuilder::unwrap(const records::Record& record) {
  // It would be a tombstone without a key, which nobody means to send.
  if (record.fields.find("key") == nullptr && record.fields.find("value") == nullptr)
    throw Error("it has neither of the fields `key` and `value`, which the Publish Strategy USE_WRAPPER reads");
  message_ = model_;
  message_.key = key_printer_.print_field(record, values_.schema(), "key");
  message_.value = value_printer_.print_field(record, values_.schema(), "value");
  if (const records::Value* headers = member_of(record.fields, "headers")) read_headers(*headers);
  const records::Value* metadata = member_of(record.fields, "metadata");
  if (metadata != nullptr && settings_.reads_metadata) read_metadata(*metadata);
}

void MessageBuilder::read_metadata(const records::Value& metadata) {
  if (const records::Value* topic = member_of(metadata, "topic")) message_.topic = record_topic_.assign(topic->text());
  if (const records::Value* partition = member_of(metadata, "partition")) {
    const std::optional<std::int64_t> number = parse_integer(partition->text());
    if (!number) throw Error("its metadata.partition is no whole number");
    message_.partition = magnitude(*number);
  }
}

void MessageBuilder::read_headers(const records::Value& headers) {
  if (headers.kind() != records::Kind::object) throw Error("its field `headers` is neither a map nor a record");
  headers_.clear();
  header_texts_.clear();
  std::string buffer;
  for (const auto& [name, value] : headers.members()) {
    // A record's schema gives it a null for each header that only other records have.
    if (value.is_null()) continue;
    headers_.push_back({name, value.has_text()
                                  ? value.text()
                                  : header_texts_.keep(records::to_text(value, settings_.writer->formats(), buffer))});
  }
  message_.headers = headers_;
}

}  // namespace sluice::kafka_module::publishing
