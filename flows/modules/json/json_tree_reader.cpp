#include <algorithm>

#include <sluice/flows/modules/json/lone_object.hpp>
#include <sluice/flows/sdk/json.hpp>
#include <sluice/flows/sdk/json_records.hpp>
#include <sluice/flows/sdk/records/record_reader.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::json_module {
namespace {

using namespace records;
using records::Record;  // and not sluice::Record

constexpr auto starting_strategy = "Starting Field Strategy";
constexpr auto starting_name = "Starting Field Name";
constexpr auto application_strategy = "Schema Application Strategy";
constexpr auto max_string_length = "Max String Length";
constexpr auto allow_comments = "Allow Comments";
constexpr auto parsing_strategy = "Parsing Strategy";

constexpr ByteSize max_lenient_size = mebibytes(256);

std::string standard_text(const Content& content, json::Leniency leniency) {
  if (content.size() > max_lenient_size.bytes) {
    throw Error("with {} or a lenient {}, the content may be at most {}", allow_comments, parsing_strategy,
                sluice::to_text(max_lenient_size));
  }
  return json::to_standard(json::utf8_view(content, content.part(0, 4).text(), {}).value_or(content).text(), leniency);
}

json::Leniency leniency_of(const Setup& setup) {
  if (setup.text(parsing_strategy) == "LENIENT") return json::Leniency::all;
  return setup.boolean(allow_comments) ? json::Leniency::comments : json::Leniency::none;
}

struct JsonRules {
  std::optional<std::string> starting_field;
  json::ReadOptions options;
  json::Leniency leniency = json::Leniency::none;
};

class JsonParser final : public RecordParser {
 public:
  JsonParser(const Content& content, const JsonRules& rules) : starting_field_(rules.starting_field) {
    if (rules.leniency != json::Leniency::none) {
      text_ = standard_text(content, rules.leniency);
      reader_.emplace(std::string_view(text_), rules.options);
    } else {
      reader_.emplace(content, rules.options);
    }
  }

  ~JsonParser() override { json::recycle(tree_); }

  bool next(Record& record) override {
    json::Reader& reader = *reader_;
    while (find_value()) {
      const json::Kind kind = reader.kind();
      if (kind == json::Kind::object) {
        json::recycle(tree_);
        tree_ = reader.read();
        record.fields = view_json(tree_, record.arena);
        record.is_verbatim = true;
        return true;
      }
      if (kind == json::Kind::array && !is_in_list_) {
        reader.enter();
        is_in_list_ = true;
        continue;
      }
      reader.skip();
      if (kind != json::Kind::null)
        throw Error("{}: a record must be an object, and not {}", location(), json::describe(kind));
    }
    return false;
  }

  std::uint64_t progress() const override { return reader_->position().offset; }

  std::string location() const override {
    const std::string place = reader_->location_of(reader_->extent().offset);
    return place.substr(0, place.find(','));
  }

 private:
  /// Goes to the next record or list of them.
  bool find_value() {
    json::Reader& reader = *reader_;
    if (is_in_list_ && reader.next()) return true;
    is_in_list_ = false;
    if (!starting_field_) return reader.next();

    for (;;) {
      const bool is_outermost = reader.depth() == 0;
      if (!reader.next()) {
        if (is_outermost) return false;
      } else if (is_at_starting_field()) {
        starting_depth_ = reader.depth();
        return true;
      } else if (reader.kind() >= json::Kind::array && reader.depth() != starting_depth_) {
        reader.enter();
      } else {
        reader.skip();
      }
    }
  }

  /// The first field of that name counts, and all others at its depth.
  bool is_at_starting_field() const {
    return reader_->position().closers.ends_with('}') && reader_->key() == starting_field_ &&
           reader_->depth() == starting_depth_.value_or(reader_->depth());
  }

  const std::optional<std::string>& starting_field_;
  std::optional<std::size_t> starting_depth_;
  std::string text_;
  std::optional<json::Reader> reader_;
  bool is_in_list_ = false;
  json::Value tree_;
};

/// For small content, which is often a message with one object. Any other goes to a JsonParser.
class SmallJsonParser final : public RecordParser {
 public:
  SmallJsonParser(Content content, const JsonRules& rules) : content_(std::move(content)), rules_(rules) {}

  bool next(Record& record) override {
    if (general_) return general_->next(record);
    if (std::exchange(has_begun_, true)) return false;
    if (const std::optional<Value> object = read_lone_object(content_, rules_.options.max_string, record.arena)) {
      record.fields = *object;
      record.is_verbatim = true;
      return true;
    }
    general_ = std::make_unique<JsonParser>(content_, rules_);
    return general_->next(record);
  }

  std::uint64_t progress() const override {
    if (general_) return general_->progress();
    return has_begun_ ? content_.size() : 0;
  }

  std::string location() const override {
    if (general_) return general_->location();
    const std::string text = content_.text();
    return line_location(1 + std::ranges::count(text.substr(0, text.find('{')), '\n'));
  }

 private:
  Content content_;
  const JsonRules& rules_;
  bool has_begun_ = false;
  std::unique_ptr<JsonParser> general_;
};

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
    if (flowfile.size() <= max_lone_object_bytes && !rules_.starting_field && rules_.leniency == json::Leniency::none) {
      return std::make_unique<SmallJsonParser>(flowfile.content(), rules_);
    }
    return std::make_unique<JsonParser>(flowfile.content(), rules_);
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
