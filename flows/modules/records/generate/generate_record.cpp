#include <chrono>

#include <sluice/flows/modules/records/generate/random_values.hpp>
#include <sluice/flows/sdk/records/record_writer.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice::records_module {
namespace {

constexpr auto count_property = "Number of Records";
constexpr auto nullable_property = "Nullable Fields";
constexpr auto null_property = "Null Value Percentage";
constexpr auto schema_property = "Schema Text";

constexpr std::uint64_t piece_bytes = kibibytes(256).bytes;

class GenerateRecord final : public Source {
 public:
  explicit GenerateRecord(Setup& setup)
      : writer_(setup.service<records::RecordWriter>(records::record_writer_property().name)),
        count_(setup.integer(count_property)),
        null_percent_(setup.boolean(nullable_property) ? setup.integer(null_property) : 0),
        success_(setup.relationship("success")) {
    if (null_percent_ > 100) setup.refuse(null_property, "it must be 100 or less");
    if (null_percent_ != setup.integer(null_property)) {
      setup.warn(null_property, fmt::format("it has no effect unless {} is true", nullable_property));
    }
    if (setup.has(schema_property)) {
      read_schema(setup);
    } else {
      read_fields(setup);
    }
  }

  bool generates() const override { return true; }

  Next poll(Step& step) override {
    if (!random_) random_ = RandomSource{std::mt19937_64(step.environment().random_uuid().low)};
    random_->now_seconds =
        std::chrono::floor<std::chrono::seconds>(step.environment().time_of_day().time_since_epoch()).count();

    FlowFile flowfile = step.create();
    const std::unique_ptr<records::RecordSink> sink = writer_->open(flowfile, schema_);
    for (record_.number = 1; record_.number <= count_; ++record_.number) {
      if (step.stop_token().stop_requested()) throw Stopped();
      record_.arena.clear();
      record_.fields = make_fields({*random_, record_.arena, null_percent_});
      sink->write(record_);
      if (sink->bytes().size() < piece_bytes) continue;
      step.content().write(sink->bytes());
      sink->bytes().clear();
    }
    sink->finish();
    step.content().write(sink->bytes());
    flowfile.set_content(step.content().finish());
    sink->set_attributes(flowfile);
    step.send(flowfile, success_);
    return {Next::When::drained};
  }

 private:
  void read_schema(Setup& setup) {
    for (const std::string& name : setup.dynamic_names()) {
      setup.warn(name, fmt::format("it has no effect, as {} is set", schema_property));
    }
    try {
      schema_ = records::parse_avro_schema(setup.text(schema_property));
    } catch (const Error& error) {
      setup.refuse(schema_property, error.what());
    }
  }

  void read_fields(Setup& setup) {
    std::vector<records::Field> fields;
    for (const std::string& name : setup.dynamic_names()) {
      kinds_.push_back(&value_kind(setup.text(name)));
      fields.push_back({name, {.kind = kinds_.back()->type, .is_nullable = setup.boolean(nullable_property)}});
    }
    if (fields.empty()) setup.refuse("", fmt::format("it needs {}, or a property for each field", schema_property));
    schema_ = std::make_shared<records::Schema>(std::move(fields));
  }

  records::Value make_fields(const RandomValues& values) const {
    if (kinds_.empty()) return values.of(*schema_);
    const std::span<records::Member> members = values.arena.make<records::Member>(kinds_.size());
    for (std::size_t index = 0; index < members.size(); ++index) {
      const records::Field& field = schema_->fields()[index];
      members[index].name = field.name;
      if (!values.draws_null(field.type)) members[index].value = kinds_[index]->make(values.random, values.arena);
    }
    return records::Value::object(members);
  }

  std::shared_ptr<records::RecordWriter> writer_;
  std::uint64_t count_;
  std::int64_t null_percent_;
  Relationship success_;
  records::SchemaPtr schema_;
  std::vector<const ValueKind*> kinds_;  ///< one for each field, unless the flow gives a schema

  std::optional<RandomSource> random_;
  records::Record record_;
};

}  // namespace

Spec generate_record_spec() {
  PropertySpec field{
      .name = "a field's name", .summary = "The kind of value that it gets.", .type = PropertyType::choice};
  for (const ValueKind& kind : value_kinds()) {
    if (kind.name.find('.') != std::string_view::npos) field.choices.push_back({std::string(kind.name)});
  }
  return {
      .type = "GenerateRecord",
      .summary = "Makes a flowfile of made-up records, to try out a flow.",
      .details =
          "It makes one flowfile a minute unless the flow sets `every`, and one in all under `--once`. Dates are of "
          "the "
          "type `date`, `Number.Integer` is an `int`, `Boolean.bool` a `boolean`, and all other kinds are strings. "
          "Words "
          "come from short lists, so they repeat. Host names, IP addresses and phone numbers are from ranges that are "
          "reserved for examples.",
      .properties = {records::record_writer_property(),
                     {.name = count_property,
                      .summary = "How many records each flowfile has.",
                      .type = PropertyType::integer,
                      .default_value = "100",
                      .expressions = Expressions::environment,
                      .minimum = 1},
                     {nullable_property, "Whether any value may be null, and the fields that you name allow that.",
                      PropertyType::boolean, "true"},
                     {.name = null_property,
                      .summary = "The chance of null in each field that allows it, from 0 to 100.",
                      .type = PropertyType::integer,
                      .default_value = "0",
                      .expressions = Expressions::environment,
                      .minimum = 0},
                     {.name = schema_property,
                      .summary = "A schema in Avro's JSON, in place of properties of your own. Each field gets random "
                                 "values of its type.",
                      .expressions = Expressions::environment}},
      .dynamic_properties = std::move(field),
      .relationships = {{"success", "The new flowfiles."}},
      .writes = {{"record.count", "How many records it has."}, {"mime.type", "The media type of the writer's format."}},
      .default_every = std::chrono::minutes(1),
      .example = R"({"Record Writer": "writer", "name": "Name.fullName", "born": "DateAndTime.birthday"})",
      .create = construct<GenerateRecord>,
      .nifi = {.old_keys = {{"null-percentage", null_property},
                            {"nullable-fields", nullable_property},
                            {"number-of-records", count_property},
                            {"schema-text", schema_property}},
               .dropped_keys = {{"Predefined Schema", ""}}},
  };
}

}  // namespace sluice::records_module
