#pragma once

// Turns the rows of CSV into records: matches the header to the schema, and judges rows of an unexpected width.

#include <memory>

#include <sluice/flows/sdk/csv.hpp>
#include <sluice/flows/sdk/records/record_reader.hpp>

namespace sluice::records_module {

inline constexpr auto ignore_header = "Ignore CSV Header Column Names";

struct HeaderRules {
  bool is_present = true;
  bool is_ignored = false;
  bool allows_duplicates = true;
  bool gives_schema = false;
  bool trims_quotes = false;
};

/// `schema` is the stated one, or null. Reads the header, and throws Error if that is not valid.
std::unique_ptr<records::RecordParser> csv_parser(Content content, formats::csv::Dialect dialect,
                                                  const codecs::ContentCharset& charset, HeaderRules rules,
                                                  records::SchemaPtr schema);

}  // namespace sluice::records_module
