#include <sluice/flows/modules/records/services/csv_lookup.hpp>

namespace sluice::records_module {

Spec csv_record_lookup_service_spec() {
  return {
      .type = "CSVRecordLookupService",
      .summary = "Gives, for a key in one column of a CSV file, a record with the texts of the other columns.",
      .details = CsvLookup::details,
      .properties = CsvLookup::properties(),
      .example = R"({"CSV File": "countries.csv", "Lookup Key Column": "code"})",
      .provides = records::LookupService::kind,
      .create_service = construct_service<CsvLookup>,
      .nifi = {.old_keys = {{"csv-file", "CSV File"},
                            {"lookup-key-column", "Lookup Key Column"},
                            {"ignore-duplicates", "Ignore Duplicates"}},
               .defaults = {{"CSV Format", "default"}, {"Value Separator", ","}, {"Escape Character", "\\"}}},
  };
}

}  // namespace sluice::records_module
