#pragma once

// The implementation that SimpleCsvFileLookupService and CSVRecordLookupService share.

#include <string>
#include <vector>

#include <sluice/flows/modules/records/services/csv_dialect_properties.hpp>
#include <sluice/flows/sdk/csv.hpp>
#include <sluice/flows/sdk/records/lookup_service.hpp>
#include <sluice/flows/sdk/watched_file.hpp>

namespace sluice::records_module {

/// A table from a CSV file with a header, which is read again when it changes.
class CsvLookup final : public records::LookupService {
 public:
  /// If the spec has this too, a key gives that column's text. Otherwise it gives a record of all other columns.
  static constexpr auto value_property = "Lookup Value Column";
  static constexpr auto details =
      "The table is held in memory, and may take 256 MB there. The file is read again when its size or time changes. "
      "While it is missing or not valid, flowfiles wait.";

  static std::vector<PropertySpec> properties();

  explicit CsvLookup(Setup& setup);

  void check(Environment& environment) const override { table(environment); }
  std::shared_ptr<const records::LookupTable> table(Environment& environment) const override;

 private:
  std::shared_ptr<const records::LookupTable> read(Content content) const;

  std::string key_column_;
  std::string value_column_;
  bool ignores_duplicates_;
  CsvDialectProperties dialect_;
  WatchedFile<records::LookupTable> file_;
};

}  // namespace sluice::records_module
