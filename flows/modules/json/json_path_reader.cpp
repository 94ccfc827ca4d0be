#include <algorithm>
#include <array>

#include <sluice/flows/modules/json/json_properties.hpp>
#include <sluice/flows/sdk/json_records.hpp>
#include <sluice/flows/sdk/records/record_reader.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::json_module {

Spec json_tree_reader_spec();

namespace {

using namespace records;
using records::Record;  // and not sluice::Record

/// The properties that it passes on to a JsonTreeReader.
constexpr std::array parsing_properties{"Max String Length", "Allow Comments", "Parsing Strategy"};

struct PathField {
  std::string name;
  json::Path path;
};

/// A JsonTreeReader finds the objects. Given any schema, it spends no pass on inferring one.
std::shared_ptr<RecordReader> object_reader(const Setup& setup) {
  Setup::Values values{{SchemaAccess::strategy_property, "schema-text-property"},
                       {"Schema Text", R"({"type": "record", "name": "any", "fields": []})"}};
  for (const char* name : parsing_properties) values.emplace_back(name, setup.text(name));
  Setup inner(std::make_shared<Spec>(json_tree_reader_spec()), values, {});
  return std::dynamic_pointer_cast<RecordReader>(inner.create_service());
}

class PathParser final : public RecordParser {
 public:
  PathParser(std::unique_ptr<RecordSource> objects, const std::vector<PathField>& fields)
      : objects_(std::move(objects)), fields_(fields) {
    while (!objects_->prepare()) {
    }
  }

  bool next(Record& record) override {
    if (!objects_->next(object_)) return false;
    json::Value document = to_json(object_.fields, {});
    const std::span<Member> members = record.arena.make<Member>(fields_.size());
    std::ranges::transform(fields_, members.begin(), [&](const PathField& field) {
      try {
        const json::PathResult found = field.path.find(document);
        return Member{field.name, found.one() != nullptr ? from_json(*found.one(), record.arena)
                                                         : from_json(found.value(), record.arena)};
      } catch (const Error& error) {
        throw Error("{}: the path of {} fails: {}", objects_->location(), quote(field.name), error.what());
      }
    });
    json::recycle(document);
    record.fields = Value::object(members);
    return true;
  }

  std::uint64_t progress() const override { return objects_->progress(); }

  std::string location() const override {
    const std::string place = objects_->location();
    return place.substr(std::min(place.find("line"), place.size()));
  }

  std::vector<std::string> known_names() override {
    const Names names = names_of(fields_);
    return {names.begin(), names.end()};
  }

 private:
  std::unique_ptr<RecordSource> objects_;
  const std::vector<PathField>& fields_;
  Record object_;
};

class JsonPathReader final : public RecordReader {
 public:
  explicit JsonPathReader(Setup& setup) : RecordReader(setup, Typing::typed), objects_(object_reader(setup)) {
    const std::vector<std::string> names = setup.dynamic_names();
    if (names.empty()) setup.refuse("", "add a property for each field, with a JSON path as its value");
    for (const std::string& name : names) {
      if (std::optional<json::Path> path = json_path_of(setup, name)) fields_.push_back({name, std::move(*path)});
    }
  }

 private:
  std::unique_ptr<RecordParser> parser(const FlowFile& flowfile, const SchemaPtr& /*schema*/) const override {
    return std::make_unique<PathParser>(objects_->open(flowfile, RecordReadMode::raw), fields_);
  }

  std::shared_ptr<RecordReader> objects_;
  std::vector<PathField> fields_;
};

}  // namespace

Spec json_path_reader_spec() {
  Spec spec{
      .type = "JsonPathReader",
      .summary = "Reads JSON objects, and makes of each a record whose fields are the results of JSON paths.",
      .details = "See [Record formats](reference/record-formats.md#json-paths).",
      .properties = SchemaAccess::reader_properties({SchemaAccess::infer()}),
      .dynamic_properties = PropertySpec{"a field", "The JSON path of its value in each object."},
      .example = R"({"id": "$.id", "city": "$.address.city"})",
      .provides = RecordReader::kind,
      .create_service = construct_service<JsonPathReader>,
      .nifi = {.defaults = {{"Schema Access Strategy", "schema-name", NifiVersion{1, 9}}}},
  };
  for (PropertySpec& property : json_tree_reader_spec().properties) {
    if (std::ranges::count(parsing_properties, property.name) > 0) spec.properties.push_back(std::move(property));
  }
  std::ranges::move(temporal_format_properties(), std::back_inserter(spec.properties));
  return spec;
}

}  // namespace sluice::json_module
