#include <algorithm>

#include <sluice/flows/sdk/messages/parsed_messages.hpp>
#include <sluice/flows/sdk/records/reader_selector.hpp>
#include <sluice/flows/sdk/records/record_processor.hpp>

namespace sluice::messages {
namespace {

using records::SchemaPtr;

constexpr std::size_t max_held_bytes = mebibytes(16).bytes;

/// Where the names of fields are data, a schema for all messages would fill each record with the nulls of the others.
/// So past `max_unchecked_fields`, a schema may have only `max_fields_per_value` times the fields of its widest record.
constexpr std::size_t max_unchecked_fields = 256;
constexpr std::size_t max_fields_per_value = 4;

std::size_t count_fields(const records::Type& type) {
  std::size_t count = 0;
  for (const records::Type& item : type.items) count += count_fields(item);
  if (!type.record) return count;
  for (const records::Field& field : type.record->fields()) count += 1 + count_fields(field.type);
  return count;
}

std::size_t count_members(const records::Value& value) {
  std::size_t count = 0;
  for (const records::Value& element : value.elements()) count += count_members(element);
  for (const records::Member& member : value.members()) count += 1 + count_members(member.value);
  return count;
}

bool is_same(const SchemaPtr& one, const SchemaPtr& other) {
  if (one == other) return true;
  return one && other && !one->label().avro_text.empty() && one->label().avro_text == other->label().avro_text;
}

}  // namespace

ParsedMessages::ParsedMessages(const IncomingRecords::Options& options)
    : options_(options),
      flowfile_(options.reader->reads_attributes() || records::as_selector(*options.reader) != nullptr ||
                options.writer->reads_attributes()) {}

void ParsedMessages::clear() {
  messages_.clear();
  records_.clear();
  arena_.clear();
  stated_schema_ = writer_schema_ = nullptr;
}

std::size_t ParsedMessages::parse(IncomingBatch& batch, std::span<const std::size_t> indexes, Step& step) {
  clear();
  std::size_t taken = 0;
  for (const std::size_t index : indexes) {
    if (step.stop_token().stop_requested()) throw Stopped();
    const std::size_t earlier_records = records_.size();
    try {
      if (!add(batch, index, step)) break;
    } catch (const Error& error) {
      records_.resize(earlier_records);
      batch.fail(index, error.what(), step);
    }
    ++taken;
    if (records_.size() >= options_.max_records) break;
    if (arena_.held_bytes() + records_.size() * sizeof(ParsedRecord) >= max_held_bytes) break;
  }
  return taken;
}

/// Returns false if the message belongs in another bundle.
bool ParsedMessages::add(IncomingBatch& batch, std::size_t index, Step& step) {
  const std::string_view bytes = batch.bytes(index);
  if (bytes.empty() && !options_.wraps_empty_messages) return true;
  if (!messages_.empty() && !batch.may_join(messages_.front().index, index)) return false;

  const FlowFile& flowfile = flowfile_.of(batch, index, bytes);
  if (messages_.empty()) {
    writer_schema_ = options_.writer->own_schema(flowfile);
  } else if (options_.writer->reads_attributes() && !is_same(writer_schema_, options_.writer->own_schema(flowfile))) {
    return false;
  }

  Message message{.index = index, .first_record = records_.size()};
  if (!bytes.empty()) {
    records::RecordSource source(*options_.reader, flowfile, records::RecordReadMode::conformed, nullptr);
    source.prepare_without_inference();
    if (!may_share_bundle(source.schema())) return false;
    read_records(source, step);
    message.schema = source.schema();
  }
  if (records_.size() == message.first_record) {
    if (!options_.wraps_empty_messages) return true;
    records_.emplace_back();
  }
  message.record_count = records_.size() - message.first_record;
  if (!stated_schema_) stated_schema_ = message.schema;
  messages_.push_back(std::move(message));
  return true;
}

bool ParsedMessages::may_share_bundle(const SchemaPtr& schema) const {
  if (!schema || !stated_schema_ || writer_schema_ || options_.merges_schemas) return true;
  return is_same(stated_schema_, schema) || (stated_schema_->label().is_inferred && schema->label().is_inferred);
}

void ParsedMessages::read_records(records::RecordSource& source, Step& step) {
  try {
    while (source.next(record_)) {
      records_.push_back({arena_.keep(record_.fields), record_.is_verbatim});
      if (step.stop_token().stop_requested()) throw Stopped();
      if (records_.size() * sizeof(ParsedRecord) > records::max_record_size.bytes) {
        throw Error("the message's records take more than {} of memory", to_text(records::max_record_size));
      }
    }
  } catch (const Error& error) {
    throw Error(records::record_failure_reason(error, &source));
  }
}

void ParsedMessages::complete_schemas() {
  if (std::ranges::all_of(messages_, [](const Message& message) { return message.schema != nullptr; })) return;
  const SchemaPtr inferred = infer_schema();
  const records::RecordReader& reader = *options_.reader;
  const bool changes_kinds = records::inference_changes_kinds(reader.typing(), reader.inference_formats());
  for (Message& message : messages_) {
    if (message.schema) continue;
    const bool is_empty = records_[message.first_record].fields.is_null();
    message.schema = is_empty && stated_schema_ ? stated_schema_ : inferred;
    if (!changes_kinds) continue;
    for (ParsedRecord& record : records_of(message)) {
      records::apply_inferred(*inferred, reader.typing(), reader.inference_formats(), record.fields, arena_);
    }
  }
}

SchemaPtr ParsedMessages::infer_schema() {
  records::SchemaInference inference(options_.reader->typing(), options_.reader->inference_formats());
  for (const Message& message : messages_) {
    if (message.schema) continue;
    for (const ParsedRecord& record : records_of(message)) {
      if (!record.fields.is_null()) inference.add(record.fields);
    }
  }
  SchemaPtr schema = inference.schema();
  const std::size_t field_count = count_fields({.record = schema});
  const auto is_wide_enough = [&](const ParsedRecord& record) {
    return count_members(record.fields) * max_fields_per_value >= field_count;
  };
  if (messages_.size() > 1 && field_count > max_unchecked_fields && std::ranges::none_of(records_, is_wide_enough)) {
    throw Error("the messages have too few fields in common to share a schema");
  }
  return schema;
}

}  // namespace sluice::messages
