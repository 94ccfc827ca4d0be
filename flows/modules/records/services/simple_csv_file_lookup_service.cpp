#include <sluice/flows/modules/records/services/csv_lookup.hpp>

namespace sluice::records_module {

Spec simple_csv_file_lookup_service_spec() {
  Spec spec{
      .type = "SimpleCsvFileLookupService",
      .summary = "Gives, for a key in one column of a CSV file, the text in another.",
      .details = CsvLookup::details,
      .properties = CsvLookup::properties(),
      .example = R"({"CSV File": "countries.csv", "Lookup Key Column": "code", "Lookup Value Column": "name"})",
      .provides = records::LookupService::kind,
      .create_service = construct_service<CsvLookup>,
      .nifi = {.old_keys = {{"csv-file", "CSV File"},
                            {"lookup-key-column", "Lookup Key Column"},
                            {"ignore-duplicates", "Ignore Duplicates"}},
               .defaults = {{"CSV Format", "default"}, {"Value Separator", ","}, {"Escape Character", "\\"}}},
  };
  spec.properties.push_back({.name = CsvLookup::value_property,
                             .summary = "The column of the values.",
                             .required = true,
                             .expressions = Expressions::environment});
  return spec;
}

}  // namespace sluice::records_module
