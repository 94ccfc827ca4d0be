#include <algorithm>
#include <memory>
#include <utility>

#include <sluice/flows/modules/kafka/consume/output/record_wrapper.hpp>
#include <sluice/flows/sdk/errors.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::kafka_module {
namespace {

using records::Arena;
using records::Field;
using records::Member;
using records::Schema;
using records::SchemaPtr;
using records::TypeKind;
using records::Value;

constexpr std::string_view injected_name = "kafkaMetadata";
constexpr std::size_t place_field_count = 4;

Field field(std::string_view name, TypeKind kind) { return {.name = std::string(name), .type = {.kind = kind}}; }

/// Without a schema, only nulls have been seen.
Field record_field(std::string_view name, SchemaPtr schema) {
  if (!schema) schema = std::make_shared<const Schema>(std::vector<Field>());
  return {.name = std::string(name), .type = {.kind = TypeKind::record, .record = std::move(schema)}};
}

Field headers_field() {
  return {.name = "headers", .type = {.kind = TypeKind::map, .items = {{.kind = TypeKind::string}}}};
}

std::vector<Field> place_fields() {
  return {field("topic", TypeKind::string), field("partition", TypeKind::int32), field("offset", TypeKind::int64),
          field("timestamp", TypeKind::timestamp)};
}

/// The members for place_fields(), and room for `more` after them.
std::span<Member> place_members(const rd_kafka_message_t& message, std::size_t more, Arena& arena) {
  const std::span<Member> members = arena.make<Member>(place_field_count + more);
  const auto time = time::Instant::of_millis(rd_kafka_message_timestamp(&message, nullptr));
  members[0] = {"topic", Value::string(rd_kafka_topic_name(message.rkt))};
  members[1] = {"partition", arena.integer(message.partition)};
  members[2] = {"offset", arena.integer(message.offset)};
  members[3] = {"timestamp", Value::temporal(records::Kind::timestamp, time)};
  return members;
}

}  // namespace

bool RecordWrapper::has_changed(const Part& key, const SchemaPtr& schema) {
  bool is_new = !result_;
  if (key.schema) {
    SchemaPtr merged = key_schema_ ? records::merge(key_schema_, key.schema) : key.schema;
    if (merged != key_schema_) {
      key_schema_ = std::move(merged);
      ++key_changes_;
      is_new = true;
    }
  }
  if (schema && schema != value_schema_) {
    value_schema_ = schema;
    is_new = true;
  }
  return is_new;
}

Field RecordWrapper::key_field() const {
  if (key_format_ == KeyFormat::record) return record_field("key", key_schema_);
  return field("key", key_format_ == KeyFormat::string ? TypeKind::string : TypeKind::bytes);
}

Value RecordWrapper::key_value(const rd_kafka_message_t& message, const Part& key, Arena& arena) {
  const auto bytes = key_of(message);
  if (!bytes || key_format_ == KeyFormat::record) return key.fields;
  return key_format_ == KeyFormat::bytes ? Value::bytes(*bytes)
                                         : Value::string(arena.keep(attributes_.key_text(*bytes)));
}

// Of headers with one name, the last one counts.
Value RecordWrapper::headers_value(const rd_kafka_message_t& message, Arena& arena) {
  const MessageHeaders headers(message);
  if (headers.size() > MessageHeaders::max_count) throw Error("it has more than {} headers", MessageHeaders::max_count);
  const std::span<Member> members = arena.make<Member>(headers.size());
  std::size_t count = 0;
  for (std::size_t index = 0; index < headers.size(); ++index) {
    const auto [raw_name, value] = headers[index];
    const std::string_view name = repair_utf8(raw_name, name_buffer_);
    const std::span<Member> earlier = members.first(count);
    const auto place = static_cast<std::size_t>(std::ranges::find(earlier, name, &Member::name) - earlier.begin());
    if (place == count) members[count++].name = arena.keep(name);
    members[place].value = value ? Value::string(arena.keep(attributes_.header_text(*value))) : Value();
  }
  return Value::object(members.first(count));
}

SchemaPtr RecordWrapper::wrap(const rd_kafka_message_t& message, const Part& key, Value& fields,
                              const SchemaPtr& schema, Arena& arena) {
  const std::span<Member> members = arena.make<Member>(4);
  members[0] = {"metadata", Value::object(place_members(message, 0, arena))};
  members[1] = {"headers", headers_value(message, arena)};
  members[2] = {"key", key_value(message, key, arena)};
  members[3] = {"value", fields};
  fields = Value::object(members);
  if (has_changed(key, schema)) {
    result_ = std::make_shared<const Schema>(
        std::vector{record_field("metadata", std::make_shared<const Schema>(place_fields())), headers_field(),
                    key_field(), record_field("value", value_schema_)});
  }
  return result_;
}

SchemaPtr RecordWrapper::inject(const rd_kafka_message_t& message, const Part& key, Value& fields,
                                const SchemaPtr& schema, Arena& arena) {
  const std::span<Member> members = place_members(message, 2, arena);
  members[place_field_count] = {"key", key_value(message, key, arena)};
  members[place_field_count + 1] = {"headers", headers_value(message, arena)};
  arena.set(fields, injected_name, Value::object(members));
  if (has_changed(key, schema)) {
    std::vector<Field> metadata = place_fields();
    metadata.insert(metadata.end(), {key_field(), headers_field()});
    std::vector<Field> all = value_schema_ ? value_schema_->fields() : std::vector<Field>();
    std::erase_if(all, [](const Field& own) { return own.name == injected_name; });
    all.push_back(record_field(injected_name, std::make_shared<const Schema>(std::move(metadata))));
    result_ = std::make_shared<const Schema>(std::move(all));
  }
  return result_;
}

}  // namespace sluice::kafka_module
