#include <algorithm>

#include <sluice/flows/modules/records/services/csv_dialect_properties.hpp>
#include <sluice/flows/modules/records/services/csv_parser.hpp>

namespace sluice::records_module {
namespace {

using namespace records;

constexpr auto from_header = "csv-header-derived";
constexpr auto has_header = "Treat First Line as Header";
constexpr auto allow_duplicates = "Allow Duplicate Header Names";
constexpr auto trim_quotes = "Trim double quote";

class CsvReader final : public RecordReader {
 public:
  explicit CsvReader(Setup& setup) : RecordReader(setup, Typing::textual), dialect_(setup) {
    rules_.gives_schema = access().strategy() == from_header;
    const bool needs_names = rules_.gives_schema || access().strategy() == SchemaAccess::infer().value;
    rules_.is_present = needs_names || setup.boolean(has_header);
    rules_.is_ignored = !needs_names && setup.boolean(ignore_header);
    rules_.allows_duplicates = setup.boolean(allow_duplicates);
    rules_.trims_quotes = dialect_.format() == "rfc-4180" && setup.boolean(trim_quotes);
  }

 private:
  std::unique_ptr<RecordParser> parser(const FlowFile& flowfile, const SchemaPtr& schema) const override {
    formats::csv::Dialect dialect = dialect_.of(flowfile);
    if (!rules_.is_present || (schema && schema->fields().size() == 1)) dialect.detects_separator = false;
    return csv_parser(flowfile.content(), std::move(dialect), dialect_.charset(), rules_, schema);
  }

  bool infers_temporal_types() const override { return false; }
  bool requires_values() const override { return true; }

  CsvDialectProperties dialect_;
  HeaderRules rules_;
};

}  // namespace

Spec csv_reader_spec() {
  const auto flag = [](const char* name, const char* summary, const char* preset) {
    return PropertySpec{name, summary, PropertyType::boolean, preset};
  };
  Spec spec{
      .type = "CSVReader",
      .summary = "Reads the rows of CSV and its relatives as records.",
      .details = "See [Record formats](reference/record-formats.md#csv).",
      .properties =
          SchemaAccess::reader_properties({SchemaAccess::infer(), {from_header, "Use String Fields From Header"}}),
      .example = R"({"Value Separator": ";", "Character Set": "windows-1252"})",
      .provides = RecordReader::kind,
      .create_service = construct_service<CsvReader>,
      .nifi = {.old_keys = {{"Skip Header Line", "Treat First Line as Header"},
                            {"csv-reader-csv-parser", "CSV Parser"},
                            {"csvutils-allow-duplicate-header-names", "Allow Duplicate Header Names"},
                            {"ignore-csv-header", "Ignore CSV Header Column Names"}},
               .new_keys = {{"Trim Double Quote", "Trim double quote"}},
               .defaults = {{"Value Separator", ","},
                            {"Escape Character", "\\"},
                            {"Trim double quote", "true"},
                            {"Schema Access Strategy", "csv-header-derived", NifiVersion{1, 9}},
                            {"Treat First Line as Header", "true", NifiVersion{1, 3}}}},
  };
  std::ranges::move(CsvDialectProperties::properties(), std::back_inserter(spec.properties));
  spec.properties.push_back(CsvDialectProperties::skip_property());
  spec.properties.insert(
      spec.properties.end(),
      {flag(has_header, "With a stated schema: whether the first row names the columns. Otherwise it always does.",
            "false"),
       flag(ignore_header, "With a stated schema and a header: whether columns go by position, not by name.", "false"),
       flag(allow_duplicates, "Whether a second column `a` becomes `a_2`, and does not fail the flowfile.", "true"),
       flag(trim_quotes, "For `rfc-4180`: whether a value loses a pair of double quotes that is part of it.", "false"),
       {.name = "CSV Parser",
        .summary = "Any of these gives the same result, as there is one parser.",
        .type = PropertyType::choice,
        .default_value = "commons-csv",
        .choices = {{"commons-csv", "Apache Commons CSV"}, {"jackson-csv", "Jackson CSV"}, {"fast-csv", "FastCSV"}}}});
  spec.properties.push_back(decimal_separator_property());
  spec.properties.push_back(thousands_separator_property());
  std::ranges::move(temporal_format_properties(), std::back_inserter(spec.properties));
  return spec;
}

}  // namespace sluice::records_module
