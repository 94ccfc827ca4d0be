#include <algorithm>

#include <sluice/flows/sdk/records/record_reader.hpp>
#include <sluice/flows/sdk/text.hpp>
#include <sluice/flows/sdk/xml.hpp>

namespace sluice::xml_module {
namespace {

using namespace records;
using records::Record;  // and not sluice::Record

constexpr auto expect_array = "Expect Records as Array";
constexpr auto parse_attributes = "Parse XML Attributes";
constexpr auto attribute_prefix = "Attribute Prefix";
constexpr auto content_field = "Field Name for Content";

constexpr auto default_content_field = "value";

bool to_truth(std::string_view text) {
  if (equals_ignoring_case(trim(text), "true")) return true;
  if (equals_ignoring_case(trim(text), "false")) return false;
  throw Error("{} must be true or false, and is {}", expect_array, quote(text));
}

class XmlRecordParser final : public RecordParser {
 public:
  XmlRecordParser(const Content& content, bool is_array, bool keeps_attributes, SchemaPtr schema,
                  formats::xml::Naming naming)
      : stream_(content, is_array ? 1 : 0, keeps_attributes),
        schema_(std::move(schema)),
        naming_(std::move(naming)),
        takes_bare_text_(!naming_.content_field.empty()),
        is_root_(!is_array) {
    if (!takes_bare_text_) naming_.content_field = default_content_field;
  }

  bool next(Record& record) override {
    std::optional<formats::xml::Element> element = stream_.next();
    if (!element) return false;
    element_ = std::move(*element);
    // Most often this is a field of a single record that was taken for an array.
    if (element_.parts.empty() && !element_.text.empty() && !takes_bare_text_) {
      throw Error("{}: the record {} has only text; check {}, or set {}", location(), quote(element_.name),
                  expect_array, content_field);
    }
    if (schema_ && holds_the_records()) {
      throw Error("{}: the schema's fields are not in {} but one level further in; check {}", location(),
                  quote(element_.name), expect_array);
    }
    record.fields = formats::xml::to_object(element_, schema_.get(), naming_, record.arena);
    return true;
  }

  std::uint64_t progress() const override { return stream_.offset(); }
  std::string location() const override { return fmt::format("line {}", element_.line); }

 private:
  /// Such an element would give one record of nulls.
  bool holds_the_records() const {
    const auto has_field = [&](const formats::xml::Element& element) {
      return std::ranges::any_of(element.parts, [&](const formats::xml::Element& part) {
        return !part.is_attribute && schema_->find(part.name).has_value();
      });
    };
    return is_root_ && !has_field(element_) && std::ranges::any_of(element_.parts, has_field);
  }

  formats::xml::ElementStream stream_;
  SchemaPtr schema_;
  formats::xml::Naming naming_;
  bool takes_bare_text_;
  bool is_root_;
  formats::xml::Element element_;
};

class XmlReader final : public RecordReader {
 public:
  explicit XmlReader(Setup& setup)
      : RecordReader(setup, Typing::textual),
        is_array_(setup.expression(expect_array)),
        prefix_(setup.expression(attribute_prefix)),
        content_field_(setup.expression(content_field)),
        infers_attributes_(setup.boolean(parse_attributes)) {
    if (!infers_attributes_ && access().strategy() != SchemaAccess::infer().value) {
      setup.warn(parse_attributes, "it has no effect unless the schema is inferred");
    }
    try {
      if (const std::optional<std::string_view> constant = is_array_.constant()) to_truth(*constant);
    } catch (const Error& error) {
      setup.refuse(expect_array, error.what());
    }
  }

 private:
  std::unique_ptr<RecordParser> parser(const FlowFile& flowfile, const SchemaPtr& schema) const override {
    return std::make_unique<XmlRecordParser>(flowfile.content(), to_truth(is_array_.text(flowfile)),
                                             schema || infers_attributes_, schema,
                                             formats::xml::Naming{std::string(trim(prefix_.text(flowfile))),
                                                                  std::string(trim(content_field_.text(flowfile)))});
  }

  Expression is_array_;
  Expression prefix_;
  Expression content_field_;
  bool infers_attributes_;
};

}  // namespace

Spec xml_reader_spec() {
  Spec spec{
      .type = "XMLReader",
      .summary = "Reads XML as records: the root element, or each element in it.",
      .details = "See [Record formats](reference/record-formats.md#xml).",
      .properties = SchemaAccess::reader_properties({SchemaAccess::infer()}),
      .example = R"({"Expect Records as Array": true})",
      .provides = RecordReader::kind,
      .create_service = construct_service<XmlReader>,
      .nifi = {.old_keys = {{"content_field_name", "Field Name for Content"},
                            {"record_format", "Expect Records as Array"}},
               .defaults = {{"Schema Access Strategy", "schema-name", NifiVersion{1, 9}}}},
  };
  spec.properties.insert(
      spec.properties.end(),
      {{.name = expect_array,
        .summary = "`true` if each element in the root is a record, and `false` if the root itself is one.",
        .default_value = "false",
        .expressions = Expressions::flowfile},
       {parse_attributes, "Whether an inferred schema has fields for attributes.", PropertyType::boolean, "true"},
       {.name = attribute_prefix,
        .summary = "Goes before the name of each attribute's field.",
        .expressions = Expressions::flowfile},
       {.name = content_field,
        .summary = "The field for the text of an element that has attributes or elements too. Without it, `value`.",
        .expressions = Expressions::flowfile}});
  spec.properties.push_back(decimal_separator_property());
  spec.properties.push_back(thousands_separator_property());
  std::ranges::move(temporal_format_properties(), std::back_inserter(spec.properties));
  return spec;
}

}  // namespace sluice::xml_module
