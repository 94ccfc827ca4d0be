#pragma once

// Turns the rows of a workbook's sheets into records.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include <sluice/flows/sdk/records/record_reader.hpp>

namespace sluice::archive_module::excel {

struct ParserOptions {
  std::string sheets;                         ///< see Workbook::sheets()
  std::optional<std::uint64_t> starting_row;  ///< from 1. Without it, a title above a header is skipped
  bool has_header = false;
  bool allows_uncalculated = false;
  records::SchemaPtr schema;  ///< whose fields are the columns, in order. May be null
};

std::unique_ptr<records::RecordParser> excel_parser(Content content, ParserOptions options);

}  // namespace sluice::archive_module::excel
