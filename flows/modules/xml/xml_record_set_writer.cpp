#include <algorithm>

#include <sluice/flows/modules/xml/xml_printer.hpp>
#include <sluice/flows/sdk/charsets.hpp>
#include <sluice/flows/sdk/text.hpp>
#include <sluice/flows/sdk/xml.hpp>

namespace sluice::xml_module {
namespace {

using namespace records;

constexpr auto suppress_nulls = "Suppress Null Values";
constexpr auto pretty_print = "Pretty Print XML";
constexpr auto omit_declaration = "Omit XML Declaration";
constexpr auto root_tag = "Name of Root Tag";
constexpr auto record_tag = "Name of Record Tag";
constexpr auto array_wrapping = "Wrap Elements of Arrays";
constexpr auto array_tag = "Array Tag Name";

constexpr auto as_wrapper = "use-property-as-wrapper";
constexpr auto for_elements = "use-property-for-elements";

class XmlRecordSetWriter final : public RecordWriter {
 public:
  explicit XmlRecordSetWriter(Setup& setup)
      : RecordWriter(setup),
        style_{.charset = read_charset(setup),
               .is_indented = setup.boolean(pretty_print),
               .has_declaration = !setup.boolean(omit_declaration)} {
    style_.root_tag = tag(setup, root_tag);
    style_.record_tag = tag(setup, record_tag);
    style_.array_tag = tag(setup, array_tag);
    if (setup.text(suppress_nulls) == "always-suppress") style_.nulls = XmlStyle::Nulls::left_out;
    if (setup.text(suppress_nulls) == "suppress-missing") style_.nulls = XmlStyle::Nulls::missing_left_out;
    if (setup.text(array_wrapping) == as_wrapper) style_.arrays = XmlStyle::Arrays::tag_wraps;
    if (setup.text(array_wrapping) == for_elements) style_.arrays = XmlStyle::Arrays::tag_names_elements;
    if (style_.arrays != XmlStyle::Arrays::unwrapped && !setup.has(array_tag)) {
      setup.refuse(array_tag, "it is needed to wrap arrays");
    }
  }

 private:
  std::string tag(Setup& setup, std::string_view property) const {
    std::string name = setup.text(property);
    if (setup.has(property) && !(formats::xml::is_name(name) && formats::xml::can_hold(style_.charset, name))) {
      setup.refuse(property,
                   fmt::format("{} cannot be the name of an element in {}", quote(name), style_.charset.name));
    }
    return name;
  }

  std::unique_ptr<RecordPrinter> printer(const FlowFile& /*flowfile*/, const SchemaPtr& schema) const override {
    return xml_printer(*schema, style_, formats());
  }

  XmlStyle style_;
};

}  // namespace

Spec xml_record_set_writer_spec() {
  Spec spec{
      .type = "XMLRecordSetWriter",
      .summary = "Writes records as XML, with an element for each field.",
      .details = "See [Record formats](reference/record-formats.md#xml).",
      .properties = RecordWriter::properties(),
      .example = R"({"Name of Root Tag": "rows", "Name of Record Tag": "row"})",
      .provides = RecordWriter::kind,
      .create_service = construct_service<XmlRecordSetWriter>,
      .nifi = {.old_keys = {{"array_wrapping", "Wrap Elements of Arrays"},
                            {"record_tag_name", "Name of Record Tag"},
                            {"root_tag_name", "Name of Root Tag"},
                            {"suppress_nulls", "Suppress Null Values"}}},
  };
  spec.properties.insert(
      spec.properties.end(),
      {{root_tag, "The element around all records. Without it, a second record fails the flowfile."},
       {record_tag, "The element of each record. Without it, the name of the schema, which an inferred one lacks."},
       {.name = suppress_nulls,
        .summary = "Whether to leave out all null fields, or those that a record lacks. Others are empty elements.",
        .type = PropertyType::choice,
        .default_value = "never-suppress",
        .choices = {{"never-suppress", "Never Suppress"},
                    {"always-suppress", "Always Suppress"},
                    {"suppress-missing", "Suppress Missing Values"}}},
       {.name = array_wrapping,
        .summary = "Whether an array has an element around it, and if so whether `Array Tag Name` names that one or "
                   "those in it. The field names the other.",
        .type = PropertyType::choice,
        .default_value = "no-wrapping",
        .choices = {{"no-wrapping", "No Wrapping"},
                    {as_wrapper, "Use Property as Wrapper"},
                    {for_elements, "Use Property for Elements"}}},
       {array_tag, "For wrapped arrays."},
       {pretty_print, "Whether it is indented.", PropertyType::boolean, "false"},
       {omit_declaration, "Whether to leave out `<?xml ... ?>`.", PropertyType::boolean, "false"},
       character_set_spec()});
  std::ranges::move(temporal_format_properties(), std::back_inserter(spec.properties));
  return spec;
}

}  // namespace sluice::xml_module
