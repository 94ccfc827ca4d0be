#include <sluice/flows/records/coercion.hpp>
#include <sluice/flows/sdk/records/record_writer.hpp>

namespace sluice::records {
namespace {

constexpr auto write_strategy_property = "Schema Write Strategy";
constexpr auto writes_name = "schema-name";
constexpr auto writes_text = "full-schema-attribute";
constexpr auto writes_reference = "schema-reference-writer";
constexpr auto reference_property = "Schema Reference Writer";

}  // namespace

std::vector<PropertySpec> RecordWriter::properties(std::vector<Choice> own) {
  own.push_back({"no-schema", "Do Not Write Schema"});
  own.push_back({writes_name, "Set 'schema.name' Attribute"});
  own.push_back({writes_text, "Set 'avro.schema' Attribute"});
  own.push_back({writes_reference, reference_property});
  std::vector<PropertySpec> all = SchemaAccess::properties({SchemaAccess::inherit()});
  all.push_back({.name = write_strategy_property,
                 .summary = "How the schema is passed on.",
                 .type = PropertyType::choice,
                 .default_value = own.front().value,
                 .choices = own,
                 .dependents = {{reference_property, "schema-reference"}}});
  all.push_back({.name = reference_property,
                 .summary = "For `schema-reference-writer`: writes where in its registry the schema is.",
                 .type = PropertyType::service,
                 .service = SchemaReferenceWriter::kind});
  return all;
}

RecordWriter::RecordWriter(Setup& setup)
    : access_(setup), formats_(read_value_formats(setup)), write_strategy_(setup.text(write_strategy_property)) {
  if (write_strategy_ == writes_reference) {
    references_ = setup.service<SchemaReferenceWriter>(reference_property);
    if (!references_) setup.refuse(reference_property, fmt::format("it is needed for {}", writes_reference));
  } else if (setup.has(reference_property)) {
    setup.warn(reference_property,
               fmt::format("it has no effect unless {} is {}", write_strategy_property, writes_reference));
  }
}

std::unique_ptr<RecordSink> RecordWriter::open(const FlowFile& flowfile, const SchemaPtr& schema,
                                               RecordWriteMode write_mode) const {
  return std::make_unique<RecordSink>(*this, flowfile, schema, write_mode);
}

RecordSink::RecordSink(const RecordWriter& writer, const FlowFile& flowfile, const SchemaPtr& schema,
                       RecordWriteMode write_mode)
    : writer_(writer), schema_(write_mode == RecordWriteMode::given ? schema : writer.own_schema(flowfile)) {
  const bool has_own_schema = schema_ != nullptr;
  if (!has_own_schema) schema_ = schema;
  if (writer.write_strategy_ == writes_name && schema_->label().is_inferred) {
    throw Error("{} is {}, but a schema that comes from the content has no name", write_strategy_property, writes_name);
  }
  printer_ = writer.printer(flowfile, schema_);
  converts_ = (has_own_schema && write_mode != RecordWriteMode::raw) || printer_->needs_exact_types();
  if (has_own_schema && !converts_) {
    // The fields are the records' own, under the name of the writer's schema.
    Schema::Label label = schema_->label();
    label.avro_text.clear();
    const auto relabelled = std::make_shared<const Schema>(schema->fields(), std::move(label));
    printer_ = writer.printer(flowfile, relabelled);
    schema_ = relabelled;
  }
  if (write_mode == RecordWriteMode::raw) printer_->keep_own_fields();
  const std::string& text = schema_->label().avro_text;
  keeps_verbatim_ = schema && !text.empty() && text == schema->label().avro_text;
  if (writer.references_) header_ = writer.references_->header(reference_of(schema_));
}

RecordSink::RecordSink(const RecordSink& original, std::unique_ptr<RecordPrinter> printer)
    : writer_(original.writer_),
      schema_(original.schema_),
      printer_(std::move(printer)),
      converts_(original.converts_),
      keeps_verbatim_(original.keeps_verbatim_) {}

std::unique_ptr<RecordSink> RecordSink::fork() const {
  std::unique_ptr<RecordPrinter> printer = printer_->fork();
  return std::unique_ptr<RecordSink>(printer ? new RecordSink(*this, std::move(printer)) : nullptr);
}

void RecordSink::begin() {
  bytes_ += header_;
  printer_->begin(bytes_);
}

void RecordSink::write(const Record& record) {
  if (count_++ == 0) begin();
  print(record, bytes_);
}

void RecordSink::append(std::string_view printed, std::uint64_t count) {
  if (count == 0) return;
  if (count_ == 0) begin();
  count_ += count;
  printer_->append(printed, bytes_);
}

void RecordSink::print(const Record& record, std::string& printed) {
  if (!converts_) return printer_->print(record, printed);
  converted_.arena.clear();
  converted_.fields = Coercion{writer_.formats(), converted_.arena}.to(*schema_, record.fields);
  converted_.number = record.number;
  converted_.is_verbatim = record.is_verbatim && keeps_verbatim_;
  printer_->print(converted_, printed);
}

void RecordSink::finish() {
  if (count_ == 0) begin();
  printer_->end(bytes_);
}

bool RecordSink::restart() {
  bytes_.clear();
  count_ = 0;
  return printer_->restart();
}

void RecordSink::set_attributes(FlowFile& flowfile) const {
  flowfile.set("record.count", std::to_string(count_));
  flowfile.set("mime.type", printer_->mime_type());
  const Schema::Label& label = schema_->label();
  if (writer_.write_strategy_ == writes_name) {
    flowfile.set("schema.name", label.registered_name.empty() ? label.name : label.registered_name);
    if (const auto version = reference_of(schema_).version) flowfile.set("schema.version", std::to_string(*version));
  }
  if (writer_.references_) writer_.references_->set_attributes(reference_of(schema_), flowfile);
  if (writer_.write_strategy_ == writes_text) flowfile.set("avro.schema", to_avro_text(*schema_));
}

PropertySpec record_writer_property(std::string name) {
  return {.name = std::move(name),
          .summary = "Writes the records.",
          .type = PropertyType::service,
          .required = true,
          .service = RecordWriter::kind};
}

}  // namespace sluice::records
