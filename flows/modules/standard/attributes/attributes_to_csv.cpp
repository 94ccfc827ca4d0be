#include <algorithm>
#include <array>

#include <sluice/flows/modules/standard/attributes/name_choice_cache.hpp>
#include <sluice/flows/sdk/csv.hpp>
#include <sluice/flows/sdk/flowfiles.hpp>
#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice::standard_module {
namespace {

constexpr auto list = "Attribute List";
constexpr auto pattern = "Attributes Regular Expression";
constexpr auto destination = "Destination";
constexpr auto include_core = "Include Core Attributes";
constexpr auto null_value = "Null Value";
constexpr auto include_schema = "Include Schema";
constexpr auto to_attribute = "flowfile-attribute";
constexpr auto to_content = "flowfile-content";

constexpr AttributeKey mime_type_key{"mime.type"};
constexpr AttributeKey data_key{"CSVData"};
constexpr AttributeKey schema_key{"CSVSchema"};

/// What is written for a flowfile with certain attributes.
struct Layout {
  struct Field {
    AttributeName name;
    bool may_be_null;
  };

  std::vector<Field> fields;
  std::string header;
};

/// Names in the order in which they were first added.
struct Columns {
  void add(std::string_view name) {
    if (known.emplace(name).second) names.emplace_back(name);
  }

  std::vector<std::string> names;
  NameSet known;
};

/// A name with a comma in it stands in quotes.
Columns parse_columns(std::string_view text) {
  Columns columns;
  bool is_quoted = false;
  for (std::size_t start = 0, end = 0; end <= text.size(); ++end) {
    if (end < text.size() && text[end] == '"') is_quoted = !is_quoted;
    if (end < text.size() && (is_quoted || text[end] != ',')) continue;
    if (const std::string_view name = trim(text.substr(start, end - start)); !name.empty())
      columns.add(expression::unescape_csv(name));
    start = end + 1;
  }
  return columns;
}

class AttributesToCsv final : public Plain {
 public:
  explicit AttributesToCsv(Setup& setup)
      : list_(setup.expression(list)),
        takes_core_(setup.boolean(include_core)),
        writes_null_(setup.boolean(null_value)),
        writes_header_(setup.boolean(include_schema)),
        replaces_content_(setup.text(destination) == to_content),
        success_(setup.relationship("success")) {
    if (setup.has(pattern)) pattern_ = setup.expression(pattern);
    const Columns listed = parse_columns(list_.constant().value_or(""));
    if (!listed.names.empty() && !pattern_ && !takes_core_) fixed_layout_ = make_layout(listed, {}, {});
  }

  Relationship process(FlowFile& flowfile, Step& step) const override {
    const Layout& layout = layout_of(flowfile);
    const Pooled<std::string> row;
    if (replaces_content_ && writes_header_) row->append(layout.header).push_back('\n');
    for (const Layout::Field& field : layout.fields) {
      if (&field != layout.fields.data()) *row += ',';
      AttributeValue::Buffer buffer;
      const std::string_view value = flowfile.get(field.name).text(buffer);
      expression::append_escaped_csv(value.empty() && field.may_be_null ? "null" : value, *row);
    }
    if (replaces_content_) {
      flowfile.set_content(step.store(*row));
      flowfile.set(mime_type_key, "text/csv");
    } else {
      flowfile.set(data_key, *row);
      if (writes_header_) flowfile.set(schema_key, layout.header);
    }
    return success_;
  }

 private:
  const Layout& layout_of(const FlowFile& flowfile) const {
    if (fixed_layout_) return *fixed_layout_;
    const std::array<Pooled<std::string>, 3> buffers;
    const std::string_view listed = list_.text(flowfile, *buffers[0]);
    const std::string_view source = pattern_ ? pattern_->text(flowfile, *buffers[1]) : "";
    std::string& settings = *buffers[2];
    if (!list_.constant()) settings.append(DecimalText(listed.size()).view()).append(":").append(listed);
    if (pattern_ && !pattern_->constant()) settings += source;
    return layouts_.get(flowfile, settings, [&](std::span<const AttributeKey> present) {
      return make_layout(parse_columns(listed), source, present);
    });
  }

  Layout make_layout(const Columns& listed, std::string_view source, std::span<const AttributeKey> present) const {
    Columns columns = listed;
    if (columns.names.empty() || pattern_) {
      const auto regex = pattern_ ? std::optional(patterns_.get(source)) : std::nullopt;
      for (const AttributeKey& key : present) {
        if ((takes_core_ || !is_core_attribute(key.name())) && (!regex || regex->matches(key.name())))
          columns.add(key.name());
      }
    }
    for (const std::string_view name : core_attributes) {
      if (takes_core_ && std::ranges::binary_search(present, name, {}, &AttributeKey::name)) columns.add(name);
    }
    Layout layout;
    for (const std::string& name : columns.names) {
      if (!layout.fields.empty()) layout.header += ',';
      expression::append_escaped_csv(name, layout.header);
      layout.fields.push_back(
          {AttributeName(name), writes_null_ && (listed.known.contains(name) || is_core_attribute(name))});
    }
    return layout;
  }

  Expression list_;
  std::optional<Expression> pattern_;
  RegexCache patterns_;
  NameChoiceCache<Layout> layouts_;
  std::optional<Layout> fixed_layout_;  ///< if it does not depend on the flowfile
  bool takes_core_;
  bool writes_null_;
  bool writes_header_;
  bool replaces_content_;
  Relationship success_;
};

}  // namespace

Spec attributes_to_csv_spec() {
  return {
      .type = "AttributesToCSV",
      .summary = "Writes attributes as one row of CSV, into an attribute or the content.",
      .details =
          "The listed attributes come first, in their order; then those that the pattern matches, by name; then the "
          "core attributes. With neither a list nor a pattern, all attributes are written, by name.",
      .properties =
          {{.name = list,
            .summary = "Names with commas between them. One that holds a comma goes in double quotes.",
            .expressions = Expressions::flowfile},
           {.name = pattern,
            .summary = "Adds each attribute whose whole name matches.",
            .type = PropertyType::regex,
            .expressions = Expressions::flowfile},
           {.name = destination,
            .summary = "Whether the row goes to `CSVData` or replaces the content.",
            .type = PropertyType::choice,
            .default_value = to_attribute,
            .choices = {{to_attribute}, {to_content}}},
           {.name = include_core,
            .summary =
                "Whether `path`, `filename`, `uuid` and the like are added. If not, they appear only where listed.",
            .type = PropertyType::boolean,
            .default_value = "true"},
           {.name = null_value,
            .summary = "Whether a listed attribute that is missing or empty is written as `null`.",
            .type = PropertyType::boolean,
            .default_value = "false"},
           {.name = include_schema,
            .summary = "Whether the names are written too: to `CSVSchema`, or as a first line.",
            .type = PropertyType::boolean,
            .default_value = "false"}},
      .relationships = {{"success", "Every flowfile."},
                        {"failure", "Never used. It exists so that NiFi's flows load."}},
      .writes = {{"CSVData", "The row."},
                 {"CSVSchema", "The names."},
                 {"mime.type", "`text/csv`, when the content is replaced."}},
      .example =
          R"({"Attribute List": "id,name", "Include Core Attributes": false, "Destination": "flowfile-content"})",
      .create = construct<AttributesToCsv>,
      .nifi = {.old_keys = {{"attributes-regex", "Attributes Regular Expression"}}},
  };
}

}  // namespace sluice::standard_module
