#pragma once

#include <memory>

#include <sluice/flows/json/json_writer.hpp>
#include <sluice/flows/sdk/records/record_writer.hpp>

namespace sluice::records {

struct JsonStyle {
  enum class Nulls { written, missing_left_out, left_out };
  enum class Timestamps { by_format, milliseconds, seconds };

  JsonLayout layout = JsonLayout::compact;
  Nulls nulls = Nulls::written;
  bool is_array = true;  ///< or else a line for each record
  bool ends_last_line = false;
  bool expands_exponents = false;
  bool heeds_verbatim = true;  ///< see Record::is_verbatim
  Timestamps timestamps = Timestamps::by_format;
};

/// The schema and the formats must outlive it.
std::unique_ptr<RecordPrinter> json_printer(const Schema& schema, JsonStyle style, const ValueFormats& formats);

}  // namespace sluice::records
