#include <optional>

#include <sluice/flows/modules/xml/xml_validation.hpp>
#include <sluice/flows/sdk/memory_content.hpp>
#include <sluice/flows/sdk/named_file.hpp>
#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/step.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::xml_module {
namespace {

constexpr auto schema_file = "Schema File";
constexpr auto import_directory = formats::xml::ReadGuard::directory_property;
constexpr auto source_attribute = "XML Source Attribute";

constexpr AttributeKey error_attribute("validatexml.invalid.error");

constexpr ByteSize max_small_size = kibibytes(64);

class ValidateXml final : public Plain {
 public:
  explicit ValidateXml(Setup& setup)
      : directory_(setup.text(import_directory)),
        valid_(setup.relationship("valid")),
        invalid_(setup.relationship("invalid")) {
    if (setup.has(source_attribute)) source_.emplace(setup.text(source_attribute));
    try {
      if (setup.has(schema_file)) path_ = named_path(setup.text(schema_file));
    } catch (const Error& error) {
      setup.refuse(schema_file, error.what());
    }
    if (setup.has(import_directory) && !setup.has(schema_file)) setup.refuse(import_directory, "it needs Schema File");
  }

  Relationship process(FlowFile& flowfile, Step& step) const override {
    thread_local MemoryContent memory;
    xmlSchema* const schema = path_ ? schema_.get(schema_file, [&] { return load(*path_, step); }).get() : nullptr;
    const std::string attribute = source_ ? flowfile.get(*source_).text() : "";
    const bool is_large = !source_ && flowfile.size() > max_small_size.bytes;
    const std::string fault =
        find_fault(is_large ? flowfile.content() : memory.view(source_ ? attribute : step.read(flowfile)), schema);
    if (fault.empty()) return valid_;
    flowfile.set(error_attribute, fault);
    return invalid_;
  }

 private:
  XmlSchema load(const std::string& path, Step& step) const {
    const auto read = [&](const std::string& file) { return read_named_file(step.environment().files(), file); };
    return compile_schema({path, read(path), directory_}, read);
  }

  std::optional<std::string> path_;
  std::string directory_;
  LoadedOnce<XmlSchema> schema_;
  std::optional<AttributeName> source_;
  Relationship valid_;
  Relationship invalid_;
};

}  // namespace

Spec validate_xml_spec() {
  return {
      .type = "ValidateXml",
      .summary = "Routes XML by whether it is well-formed, and valid against an XML Schema.",
      .details =
          "The content is streamed. It is invalid if it nests more than 1,000 deep, or uses an entity besides XML's "
          "own "
          "five. Its DTD and its `xsi:schemaLocation` are not read.\n\n"
          "The schema is XSD 1.0. `xs:key`, `xs:keyref` and `xs:unique` are checked, but values of the types `xs:ID` "
          "and `xs:IDREF` only for their form. The file is read once, for the first flowfile. While it is missing or "
          "wrong, flowfiles wait in their queue.",
      .properties = {{.name = schema_file,
                      .summary = "The path of the schema. If unset, the XML need only be well-formed.",
                      .expressions = Expressions::environment},
                     {.name = import_directory,
                      .summary = "The schema may include and import the files below this directory. If unset, it may "
                                 "read no other file.",
                      .expressions = Expressions::environment},
                     {.name = source_attribute,
                      .summary = "An attribute whose value is checked in place of the content.",
                      .expressions = Expressions::environment}},
      .relationships = {{"valid", "Flowfiles that pass."}, {"invalid", "Those that do not."}},
      .writes = {{"validatexml.invalid.error", "On `invalid`: the first fault, with its line."}},
      .example = R"({"Schema File": "order.xsd"})",
      .create = construct<ValidateXml>,
  };
}

}  // namespace sluice::xml_module
