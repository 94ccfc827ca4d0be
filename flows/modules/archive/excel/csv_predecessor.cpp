#include <sstream>

#include <sluice/flows/modules/archive/excel/csv_predecessor.hpp>
#include <sluice/flows/modules/archive/excel/workbook_properties.hpp>
#include <sluice/flows/sdk/errors.hpp>
#include <sluice/flows/sdk/nifi_conversion.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::archive_module::excel {
namespace {

constexpr auto skipped_rows = "excel-extract-first-row";
constexpr auto skipped_columns = "excel-extract-column-to-skip";

std::string take_starting_row(NifiConversion& old) {
  const std::string skipped = old.resolve(old.take(skipped_rows, "0"));
  const std::optional<std::int64_t> count = parse_integer(trim(skipped));
  if (count && *count < INT32_MAX) return std::to_string(*count + 1);
  if (skipped.starts_with("${") && skipped.ends_with('}')) return fmt::format("${{literal({}):plus(1)}}", skipped);
  old.refuse(skipped_rows, "give the reader a Starting Row that is one more");
  return "1";
}

NifiConversion::Properties take_csv_properties(NifiConversion& old) {
  // A sheet's header is one of its rows.
  old.take("Include Header Line");
  NifiConversion::Properties writing{{"Include Header Line", "false"},
                                     {"Date Format", "yyyy-MM-dd"},
                                     {"Time Format", "HH:mm:ss"},
                                     {"Timestamp Format", "yyyy-MM-dd HH:mm:ss"}};
  // The first releases had no settings for CSV.
  if (old.find("CSV Format")) writing.push_back({"Quote Mode", old.take("Quote Mode", "NONE")});
  for (const char* key :
       {"CSV Format", "Value Separator", "Quote Character", "Escape Character", "Comment Marker", "Null String",
        "Trim Fields", "Quote Mode", "Record Separator", "Include Trailing Delimiter"}) {
    if (const std::optional<std::string> value = old.find(key)) writing.push_back({key, *value});
    old.take(key);
  }
  return writing;
}

/// As properties of a RemoveRecordField.
NifiConversion::Properties take_skipped_columns(NifiConversion& old) {
  NifiConversion::Properties paths;
  std::istringstream list(old.resolve(old.take(skipped_columns)));
  for (std::string item; std::getline(list, item, ',');) {
    const std::int64_t number = parse_integer(trim(item)).value_or(0);
    if (number < 1) {
      old.refuse(skipped_columns, "use a RemoveRecordField on the fields column_0, column_1 and so on");
      return {};
    }
    paths.push_back({fmt::format("skip {}", paths.size() + 1), fmt::format("/column_{}", number - 1)});
  }
  return paths;
}

void convert(NifiConversion& old) {
  old.take("excel-format-values");
  old.take("excel-format-booleans");
  old.warn("cells are written without their number formats: dates as 2024-02-29, and booleans as true and false");

  const std::string reader = old.add_service(
      "reader", "ExcelReader", {{"Schema Access Strategy", "infer-schema"}, {"Starting Row", take_starting_row(old)}});
  const std::string writer = old.add_service("writer", "CSVRecordSetWriter", take_csv_properties(old));
  old.insert_after("split", "attributes", "UpdateAttribute",
                   {{"filename", "${segment.original.filename:substringBeforeLast('.')}_${sheetname}.csv"},
                    {"sourcefilename", "${segment.original.filename}"},
                    {"numrows", "${record.count}"}});
  NifiConversion::Properties converting = take_skipped_columns(old);
  const char* const type = converting.empty() ? "ConvertRecord" : "RemoveRecordField";
  converting.insert(converting.begin(), {{"Record Reader", reader}, {"Record Writer", writer}});
  old.insert_after("split", "to CSV", type, converting);
}

}  // namespace

NifiPredecessor csv_predecessor() {
  return {.type = "ConvertExcelToCSVProcessor",
          .keys = {{"extract-sheets", required_sheets}},
          .relationships = {{"success", "split"}},
          .convert = convert};
}

}  // namespace sluice::archive_module::excel
