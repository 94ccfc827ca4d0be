#pragma once

// Turns the schema in a footer into the types of records.
//
// DuckDB is given the schema without its annotations, so that it only decodes the physical types and the nesting. Its
// own reading of them loses values: it rounds wide decimals and nanoseconds, renames columns that differ in letter
// case, and drops the record around the only field of an element in an old-style list.

#include <string>
#include <vector>

#include <sluice/flows/modules/parquet/metadata.hpp>
#include <sluice/flows/sdk/record_schema.hpp>

namespace sluice::parquet_module {

/// What one of DuckDB's vectors holds, and the type of the values that are made from it.
struct ReadColumn {
  enum class Layout {
    // Leaves, by their physical type.
    boolean,
    int32,
    uint32,
    int64,
    uint64,
    int96,
    float32,
    float64,
    bytes,
    // The others have `children`.
    structure,   ///< a record or a choice
    only_field,  ///< a record of one field, whose vector is that of the field
    list,        ///< an array, or a map if `type` says so. Its child is then a structure of a key and a value
    wrapper,     ///< a structure around the list that it stands for, and null if that is
  };

  Layout layout = Layout::structure;
  records::Type type;
  std::vector<ReadColumn> children;
  /// A timestamp that counts on a clock with no zone.
  bool is_local = false;
};

/// Interprets the footer's schema, and removes its annotations. The result is a structure whose type is a record.
/// Throws Error.
ReadColumn take_file_schema(thrift::FileMetaData& footer);

}  // namespace sluice::parquet_module
