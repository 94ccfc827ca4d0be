#pragma once

// Prints records as JSON, for JsonRecordSetWriter.

#include <memory>

#include <sluice/flows/sdk/json.hpp>
#include <sluice/flows/sdk/records/record_writer.hpp>

namespace sluice::json_module {

struct JsonStyle {
  enum class Nulls { written, missing_left_out, left_out };
  enum class Timestamps { by_format, milliseconds, seconds };

  json::JsonLayout layout = json::JsonLayout::compact;
  Nulls nulls = Nulls::written;
  bool is_array = true;  ///< or else a line for each record
  bool ends_last_line = false;
  bool expands_exponents = false;
  bool keeps_verbatim = true;  ///< see Record::is_verbatim
  Timestamps timestamps = Timestamps::by_format;
};

/// The schema and the formats must outlive it.
std::unique_ptr<records::RecordPrinter> json_printer(const records::Schema& schema, JsonStyle style,
                                                     const records::ValueFormats& formats);

}  // namespace sluice::json_module
