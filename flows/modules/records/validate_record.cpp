#include <algorithm>

#include <sluice/flows/modules/records/count_property.hpp>
#include <sluice/flows/modules/records/kite_predecessors.hpp>
#include <sluice/flows/modules/records/record_validator.hpp>
#include <sluice/flows/sdk/records.hpp>
#include <sluice/flows/sdk/records/reader_selector.hpp>
#include <sluice/flows/sdk/records/reshaping_task.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::records_module {
namespace {

using namespace records;
using records::Record;  // and not sluice::Record

constexpr auto invalid_writer = "Record Writer for Invalid Records";
constexpr auto allow_extra = "Allow Extra Fields";
constexpr auto strict_types = "Strict Type Checking";
constexpr auto force_types = "Force Types From Reader's Schema";
constexpr auto details_name = "Validation Details Attribute Name";
constexpr auto details_length = "Maximum Validation Details Length";
constexpr auto details_field = "Validation Details Field Name";

constexpr std::size_t valid_destination = 0;
constexpr std::size_t invalid_destination = 1;

struct ValidationSettings {
  RecordValidator::Rules rules;
  bool forces_types;
  Expression details_name;
  std::optional<Expression> details_length;
  std::string details_field;
};

void type_exact_spellings(const Schema& schema, const Value& object);

/// Makes a number or a boolean of text that is spelled just as that value would be written. Changes it in place.
void type_exact_spellings(const Type& type, Value& value) {
  if (value.kind() == Kind::string) {
    const std::string_view text = value.text();
    const bool is_boolean = text == "true" || text == "false";
    if (!is_boolean && !PlainNumber::parse(text)) return;
    const Value typed = is_boolean ? Value::boolean(text == "true") : Value::number(text);
    if (is_of(type, typed)) value = typed;
  } else if (type.kind == TypeKind::record) {
    type_exact_spellings(*type.record, value);
  } else if (type.kind == TypeKind::array) {
    for (Value& element : value.elements()) type_exact_spellings(type.items.front(), element);
  }
}

void type_exact_spellings(const Schema& schema, const Value& object) {
  for (Member& member : object.members()) {
    if (const auto index = schema.find(member.name)) type_exact_spellings(schema.fields()[*index].type, member.value);
  }
}

/// The schema of invalid records: a header's columns in their order, with the field for the reason before them.
SchemaPtr schema_as_read(const RecordSource& source, Typing typing, const std::string& details_field) {
  const Schema& own = *source.schema();
  const bool has_columns = typing == Typing::textual && !source.columns().empty();
  if (!has_columns && details_field.empty()) return source.schema();
  std::vector<Field> fields = has_columns ? std::vector<Field>() : own.fields();
  for (const std::string& name : has_columns ? std::span(source.columns()) : std::span<const std::string>()) {
    const std::optional<std::size_t> index = own.find(name);
    fields.push_back({name, index ? own.fields()[*index].type : Type{.kind = TypeKind::string}});
    fields.back().type.is_nullable = true;
  }
  if (!details_field.empty()) {
    std::erase_if(fields, [&](const Field& field) { return field.name == details_field; });
    fields.insert(fields.begin(), {details_field, {.kind = TypeKind::string}});
  }
  Schema::Label label = own.label();
  label.avro_text.clear();
  return std::make_shared<Schema>(std::move(fields), std::move(label));
}

class ValidationTask final : public ReshapingTask {
 public:
  ValidationTask(RecordContext& context, const Destination& valid, const Destination& invalid,
                 const ValidationSettings& settings, const RecordReader& reader)
      : ReshapingTask(context, {valid, invalid}),
        settings_(settings),
        reader_(reader),
        schema_(valid.schema),
        validator_(settings.rules) {}

  ValidationTask(const ValidationTask& task, RecordContext& context)
      : ReshapingTask(context),
        settings_(task.settings_),
        reader_(task.reader_),
        schema_(task.schema_),
        validator_(task.settings_.rules) {}

 private:
  std::unique_ptr<ReshapingTask> fork() const override { return std::make_unique<ValidationTask>(*this, context()); }

  void reshape(Record& record) override {
    if (record.number == 1) report_ = {};
    if (!record.cell_count_error.empty())
      return reject(record, violations_of_ragged(record.fields), std::string(record.cell_count_error));

    const bool is_textual = reader_.typing() == Typing::textual;
    const Coercion lenient{reader_.formats(), record.arena, true, is_textual};
    Value fields = source().with_inferred_kinds(record);
    if (settings_.forces_types) {
      const Schema& own = *source().schema();
      Coercion{reader_.formats(), record.arena, false, is_textual}.to(own, fields);
      fields = lenient.to(own, fields);
    }
    // Text has no types to be strict about: a cell is of a type if it reads as one.
    if (is_textual) fields = lenient.to(*schema_, fields);
    const std::span<const FieldViolation> violations = validator_.violations_of(*schema_, fields, lenient);
    if (violations.empty()) {
      record.fields = fields;
      return write(valid_destination, record);
    }
    std::string problems;
    for (const FieldViolation& violation : violations) {
      problems +=
          fmt::format("{}field {}: {}", problems.empty() ? "" : "; ", printable(violation.path), violation.problem);
    }
    reject(record, violations, problems);
  }

  std::vector<FieldViolation> violations_of_ragged(const Value& row) const {
    const std::vector<std::string>& columns = context().source().columns();
    const std::span<const Member> cells = row.members();
    std::vector<FieldViolation> violations;
    for (std::size_t index = cells.size(); index < columns.size(); ++index) {
      violations.push_back({FieldViolation::Kind::missing, "/" + columns[index]});
    }
    for (std::size_t index = columns.size(); index < cells.size(); ++index) {
      violations.push_back({FieldViolation::Kind::extra, fmt::format("/{}", cells[index].name)});
    }
    return violations;
  }

  void reject(Record& record, std::span<const FieldViolation> violations, const std::string& problems) {
    if (is_fork()) throw Error("the reason needs the number and line of the record");
    const std::string reason = fmt::format("{}: {}", source().location(), problems);
    report_.add(reason, violations);
    // A number would be written with another separator than it came with.
    if (reader_.typing() == Typing::textual && reader_.formats().numbers.is_default()) {
      type_exact_spellings(*source().schema(), record.fields);
    }
    if (!settings_.details_field.empty()) {
      record.arena.set(record.fields, settings_.details_field, Value::string(record.arena.keep(reason)));
      const std::span<Member> members = record.fields.members();
      const auto added = std::ranges::find(members, settings_.details_field, &Member::name);
      std::rotate(members.begin(), added, added + 1);
    }
    write(invalid_destination, record);
  }

  void set_attributes(std::size_t destination, FlowFile& flowfile) const override {
    if (destination != invalid_destination) return;
    const std::string reasons = report_.reasons(
        settings_.details_field.empty() ? fmt::format("; set {} to get all reasons", details_field) : "");
    flowfile.set("record.error.message", reasons);
    const std::string name = settings_.details_name.text(context().flowfile());
    if (name.empty()) return;
    const std::string details = report_.summary() + (report_.count() > 1 ? "\n" + reasons : "");
    const std::size_t length = settings_.details_length
                                   ? count_of(details_length, *settings_.details_length, context().flowfile(), 1)
                                   : details.size();
    expression::Scratch scratch;
    flowfile.set(name, expression::utf16_slice(details, 0, length, scratch).text());
  }

  const ValidationSettings& settings_;
  const RecordReader& reader_;
  SchemaPtr schema_;
  RecordValidator validator_;
  ValidationReport report_;
};

class ValidateRecord final : public RecordProcessor {
 public:
  explicit ValidateRecord(Setup& setup)
      : RecordProcessor(setup, RecordReadMode::raw),
        access_(setup),
        settings_{{setup.boolean(allow_extra), setup.boolean(strict_types)},
                  setup.boolean(force_types),
                  setup.expression(details_name),
                  setup.has(details_length) ? std::optional(setup.expression(details_length)) : std::nullopt,
                  setup.text(details_field)},
        invalid_writer_(setup.service<RecordWriter>(invalid_writer)),
        valid_(setup.relationship("valid")),
        invalid_(setup.relationship("invalid")) {}

 private:
  std::unique_ptr<RecordTask> task(RecordContext& context) const override {
    const RecordReader& chosen = reader_for(reader(), context.flowfile());
    const SchemaPtr named = access_.find(context.flowfile());
    const ReshapingTask::Destination valid{
        .relationship = valid_, .schema = named ? named : context.source().schema(), .keeps_types = true};
    const ReshapingTask::Destination invalid{
        .relationship = invalid_,
        .schema = schema_as_read(context.source(), chosen.typing(), settings_.details_field),
        .writer = invalid_writer_ ? invalid_writer_.get() : &writer(),
        .write_mode = RecordWriteMode::raw};
    return std::make_unique<ValidationTask>(context, valid, invalid, settings_, chosen);
  }

  bool allows_guessed_schema() const override { return true; }

  SchemaAccess access_;
  ValidationSettings settings_;
  std::shared_ptr<RecordWriter> invalid_writer_;
  Relationship valid_;
  Relationship invalid_;
};

}  // namespace

Spec validate_record_spec() {
  Spec spec{
      .type = "ValidateRecord",
      .summary = "Separates the records that fit a schema from those that do not.",
      .details =
          "A record is invalid if a required field is missing or null, a value is not of its field's type, or a row of "
          "CSV has more or fewer cells than its header. Invalid records keep the fields and values that they came "
          "with. A flowfile with no records is valid. See [Records](guides/records.md#invalid-records).",
      .properties =
          {record_reader_property(),
           record_writer_property(),
           {.name = invalid_writer,
            .summary =
                "Writes invalid records in another format than `Record Writer`, such as the one that they came in.",
            .type = PropertyType::service,
            .service = RecordWriter::kind},
           {allow_extra, "Whether a valid record may have fields that the schema lacks.", PropertyType::boolean,
            "true"},
           {strict_types,
            "Whether a value must be of its type, and not just convert to it. Text in CSV and XML need only convert.",
            PropertyType::boolean, "true"},
           {force_types,
            "Whether records are first converted to the reader's schema. One that cannot be fails the flowfile.",
            PropertyType::boolean, "false"},
           {.name = details_name,
            .summary = "An attribute of the invalid records, to list the fields at fault.",
            .expressions = Expressions::flowfile},
           {.name = details_length,
            .summary = "The most characters that it may have. Without it, nothing is cut.",
            .type = PropertyType::integer,
            .expressions = Expressions::flowfile,
            .minimum = 1},
           {details_field, "A field to put first in each invalid record, with its line and reason."}},
      .relationships = {{"valid", "The valid records, if there are any."},
                        {"invalid", "The others, if there are any."},
                        {"failure", "The unchanged flowfile, if it cannot be read or written."}},
      .writes = {{"record.count", "How many records it has."},
                 {"mime.type", "The media type of the writer's format."},
                 {"record.error.message", fmt::format("On a failure: the reason. On invalid records: a line for each "
                                                      "of the first {}, with its place, fields and reasons.",
                                                      ValidationReport::max_reasons)}},
      .example = R"({"Record Reader": "reader", "Record Writer": "writer", "Allow Extra Fields": false})",
      .create = construct<ValidateRecord>,
      .nifi = {.old_keys = {{"coerce-types", "Force Types From Reader's Schema"},
                            {"invalid-record-writer", "Record Writer for Invalid Records"}},
               .new_keys = {{"Force Types From Reader Schema", "Force Types From Reader's Schema"}},
               .values = {{"Schema Access Strategy", "schema-name-property", "schema-name"}},
               .default_limits = {{"Maximum Validation Details Length", "1024", "Validation Details Attribute Name"}},
               .predecessors = avro_converter_predecessors()},
  };
  std::ranges::move(SchemaAccess::properties({{"reader-schema", "Use Reader's Schema"}}),
                    std::back_inserter(spec.properties));
  return spec;
}

}  // namespace sluice::records_module
