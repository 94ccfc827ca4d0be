#include <algorithm>

#include <sluice/flows/modules/archive/excel/excel_parser.hpp>
#include <sluice/flows/modules/archive/excel/workbook_properties.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::archive_module {
namespace {

constexpr auto from_header = "Use Starting Row";
constexpr auto starting_row = "Starting Row";
constexpr auto allow_uncalculated = "Allow Uncalculated Formulas";

class ExcelReader final : public records::RecordReader {
 public:
  explicit ExcelReader(Setup& setup)
      : RecordReader(setup, records::Typing::typed),
        sheets_(setup.expression(excel::required_sheets)),
        starting_row_(setup.expression(starting_row)),
        allows_uncalculated_(setup.boolean(allow_uncalculated)) {
    excel::check_workbook_properties(setup);
  }

 private:
  std::unique_ptr<records::RecordParser> parser(const FlowFile& flowfile,
                                                const records::SchemaPtr& schema) const override {
    return excel::excel_parser(flowfile.content(), {.sheets = sheets_.text(flowfile),
                                                    .starting_row = first_row(flowfile),
                                                    .has_header = access().strategy() == from_header,
                                                    .allows_uncalculated = allows_uncalculated_,
                                                    .schema = schema});
  }

  std::optional<std::uint64_t> first_row(const FlowFile& flowfile) const {
    if (starting_row_.source().empty()) return std::nullopt;
    const std::string text = starting_row_.text(flowfile);
    const std::int64_t number = parse_integer(trim(text)).value_or(0);
    if (number < 1) throw Error("{} is {}, and must be 1 or more", starting_row, quote(text));
    return static_cast<std::uint64_t>(number);
  }

  bool requires_values() const override { return true; }

  Expression sheets_;
  Expression starting_row_;
  bool allows_uncalculated_;
};

}  // namespace

Spec excel_reader_spec() {
  Spec spec{
      .type = "ExcelReader",
      .summary = "Reads the rows of an Excel workbook (`.xlsx`) as records.",
      .details =
          "With `Use Starting Row`, each sheet's header names the fields. With any other strategy there is no "
          "header. See [Record formats](reference/record-formats.md#excel).",
      .properties = records::SchemaAccess::properties({{from_header}, records::SchemaAccess::infer()}),
      .example = R"({"Required Sheets": "Orders"})",
      .provides = records::RecordReader::kind,
      .create_service = construct_service<ExcelReader>,
      .nifi = {.dropped_keys = {{"Password", "*"}}},
  };
  spec.properties.insert(
      spec.properties.end(),
      {{.name = starting_row,
        .summary = "The first row to read in each sheet, from 1. With `Use Starting Row` that is the header, and "
                   "without this property the reader finds the header below any title.",
        .type = PropertyType::integer,
        .expressions = Expressions::flowfile,
        .minimum = 1},
       {.name = allow_uncalculated,
        .summary = "Whether a formula with no stored result is read as null, and does not fail the flowfile.",
        .type = PropertyType::boolean,
        .default_value = "false"},
       {.name = "Row Evaluation Strategy",
        .summary = "Either gives the same result, as the types always fit all rows.",
        .type = PropertyType::choice,
        .default_value = "STANDARD",
        .choices = {{"STANDARD", "Standard"}, {"ALL", "All Rows"}}}});
  std::ranges::move(excel::workbook_properties(), std::back_inserter(spec.properties));
  std::ranges::move(records::temporal_format_properties(), std::back_inserter(spec.properties));
  return spec;
}

}  // namespace sluice::archive_module
