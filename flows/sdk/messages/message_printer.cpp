#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/records/coercion.hpp>
#include <sluice/flows/sdk/messages/outgoing_messages.hpp>

namespace sluice::messages {
namespace {

using records::Kind;
using records::SchemaPtr;
using records::Value;

/// The schema of an object that is the field `name` of a record.
SchemaPtr nested_schema(const SchemaPtr& outer, std::string_view name, const Value& object) {
  if (const std::optional<std::size_t> index = outer->find(name)) {
    const records::Type* const type = records::option_for(outer->fields()[*index].type, object);
    if (type != nullptr && type->record) return {outer, type->record.get()};
  }
  records::SchemaInference inference(records::Typing::typed, {});
  inference.add(object);
  return inference.schema();
}

void append_bytes(const Value& array, std::string_view name, std::string& out) {
  for (const Value& element : array.elements()) {
    const auto byte = element.kind() == Kind::number ? parse_integer(element.text()) : std::nullopt;
    if (!byte || *byte < -128 || *byte > 255) {
      throw Error("the field {} is an array of other values than bytes, and so cannot be a message", quote(name));
    }
    out += static_cast<char>(*byte);
  }
}

}  // namespace

MessagePrinter::MessagePrinter(std::shared_ptr<const records::RecordWriter> writer, std::string writer_property)
    : writer_(std::move(writer)), writer_property_(std::move(writer_property)) {}

void MessagePrinter::begin(const FlowFile& flowfile) {
  flowfile_ = &flowfile;
  sink_.reset();
}

std::string_view MessagePrinter::print(const records::Record& record, const SchemaPtr& schema) {
  if (!writer_) throw Error("a record cannot be made a message without a writer: set {}", writer_property_);
  // A sink that throws is of no further use, so it is put back only at the end.
  std::unique_ptr<records::RecordSink> sink = std::move(sink_);
  if (!sink || schema != schema_ || !sink->restart()) {
    sink = writer_->open(*flowfile_, schema);
    sink->expect_single_record();
    schema_ = schema;
  }
  sink->write(record);
  sink->finish();
  sink_ = std::move(sink);
  return sink_->bytes();
}

std::optional<std::string_view> MessagePrinter::print_field(const records::Record& record, const SchemaPtr& schema,
                                                            std::string_view name) {
  const Value* const value = record.fields.find(name);
  if (value == nullptr || value->is_null()) return std::nullopt;
  if (value->kind() == Kind::object) {
    if (!writer_) throw Error("the field {} is a record, which needs a writer: set {}", quote(name), writer_property_);
    return print({.fields = *value, .number = record.number, .is_verbatim = record.is_verbatim},
                 nested_schema(schema, name, *value));
  }
  if (value->has_text()) return value->text();
  text_.clear();
  if (value->kind() != Kind::array) {
    return records::to_text(*value, writer_ ? writer_->formats() : records::ValueFormats(), text_);
  }
  append_bytes(*value, name, text_);
  return text_;
}

}  // namespace sluice::messages
