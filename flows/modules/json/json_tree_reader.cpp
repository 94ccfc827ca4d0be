#include <algorithm>

#include <sluice/flows/modules/json/json_record_parser.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::json_module {
namespace {

using namespace records;

constexpr auto starting_strategy = "Starting Field Strategy";
constexpr auto starting_name = "Starting Field Name";
constexpr auto application_strategy = "Schema Application Strategy";
constexpr auto max_string_length = "Max String Length";

json::Leniency leniency_of(const Setup& setup) {
  if (setup.text(parsing_strategy) == "LENIENT") return json::Leniency::all;
  return setup.boolean(allow_comments) ? json::Leniency::comments : json::Leniency::none;
}

/// The record that a type is, or has as its items.
SchemaPtr record_in(const Type& type) {
  for (const Type& item : type.items) {
    if (SchemaPtr record = record_in(item)) return record;
  }
  return type.record;
}

class JsonTreeReader final : public RecordReader {
 public:
  explicit JsonTreeReader(Setup& setup)
      : RecordReader(setup, Typing::typed),
        rules_{.options = {.max_string = setup.size(max_string_length)}, .leniency = leniency_of(setup)},
        describes_whole_(setup.text(application_strategy) == "WHOLE_JSON") {
    if (setup.text(starting_strategy) != "NESTED_FIELD") return;
    if (!setup.has(starting_name)) setup.refuse(starting_name, "it is needed to find a nested field");
    rules_.starting_field = setup.text(starting_name);
  }

 private:
  std::unique_ptr<RecordParser> parser(const FlowFile& flowfile, const SchemaPtr& /*schema*/) const override {
    return json_record_parser(flowfile.content(), rules_);
  }

  SchemaPtr select(SchemaPtr whole) const override {
    if (!describes_whole_ || !rules_.starting_field) return whole;
    std::vector<const Schema*> found{whole.get()};
    for (std::size_t next = 0; next < found.size(); ++next) {
      for (const Field& field : found[next]->fields()) {
        const SchemaPtr record = record_in(field.type);
        if (record && field.name == rules_.starting_field) return {whole, record.get()};
        if (record && std::ranges::find(found, record.get()) == found.end()) found.push_back(record.get());
      }
    }
    throw Error("the schema has no field {} that holds records", quote(*rules_.starting_field));
  }

  JsonRules rules_;
  bool describes_whole_;
};

}  // namespace

Spec json_tree_reader_spec() {
  Spec spec{
      .type = "JsonTreeReader",
      .summary = "Reads JSON objects as records: from an array, or one after another as in JSON lines.",
      .details = "See [Record formats](reference/record-formats.md#json).",
      .properties = SchemaAccess::reader_properties({SchemaAccess::infer()}),
      .example = R"({"Starting Field Strategy": "NESTED_FIELD", "Starting Field Name": "items"})",
      .provides = RecordReader::kind,
      .create_service = construct_service<JsonTreeReader>,
      .nifi = {.defaults = {{"Schema Access Strategy", "schema-name", NifiVersion{1, 9}}}},
  };
  spec.properties.insert(
      spec.properties.end(),
      {{.name = starting_strategy,
        .summary = "Whether the records are at the top, or in a field.",
        .type = PropertyType::choice,
        .default_value = "ROOT_NODE",
        .choices = {{"ROOT_NODE", "Root Node"}, {"NESTED_FIELD", "Nested Field"}}},
       {starting_name, "That field. The first of this name counts, at any depth, and then all others at that depth."},
       {.name = application_strategy,
        .summary = "With a nested field: whether a stated schema is that of the whole document, or of the records.",
        .type = PropertyType::choice,
        .default_value = "SELECTED_PART",
        .choices = {{"WHOLE_JSON", "Whole JSON"}, {"SELECTED_PART", "Selected Part"}}},
       {max_string_length, "The most characters in a string.", PropertyType::size, "20 MB"},
       {allow_comments, "Whether `//` and `/* */` are passed over. The content is then held in memory, up to 256 MB.",
        PropertyType::boolean, "false"},
       {.name = parsing_strategy,
        .summary = "`LENIENT` also takes comments, single quotes, names without quotes, a last comma and the like. The "
                   "content is then held in memory, up to 256 MB.",
        .type = PropertyType::choice,
        .default_value = "STANDARD",
        .choices = {{"STANDARD", "Standard"}, {"LENIENT", "Lenient"}}}});
  std::ranges::move(temporal_format_properties(), std::back_inserter(spec.properties));
  return spec;
}

}  // namespace sluice::json_module
