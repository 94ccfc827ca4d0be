#pragma once

// Turns the columns of a result into a record schema, and its rows into records. The types are those that NiFi chooses,
// widened where they would change a value.
//
//     const ResultSchema schema(result->columns(), {.product = connection->product()}, first_row);
//     schema.convert(row, record);

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <sluice/flows/modules/sql/client/metadata.hpp>
#include <sluice/flows/sdk/record_schema.hpp>

namespace sluice::sql_module {

/// The defaults are those of the lookup services.
struct SchemaOptions {
  Product product = Product::other;
  /// If not, decimals, dates, times and timestamps are strings.
  bool uses_logical_types = true;
  /// Whether each character that Avro forbids in a name becomes `_`.
  bool normalizes_names = false;
  /// For a decimal column that states no size. A value that does not fit is not rounded: Avro stores it as a string.
  std::uint32_t default_precision = 10;
  std::uint32_t default_scale = 0;
  /// Whether the schema is for an Avro file that is written without a record writer. All its fields are then nullable,
  /// and it is named after the first column's table, or else `record_name`.
  bool is_for_avro = false;
  std::string record_name = "NiFi_ExecuteSQL_Record";
  /// Whether rows may follow the sample. SQLite's types then leave room for fractions that it does not show.
  bool has_further_rows = false;
};

/// Immutable, so several threads may use one.
class ResultSchema {
 public:
  /// `sample` holds some first rows, one after the other, and may be empty. A field becomes a choice of types if a
  /// value there is not of its column's type, as any cell of SQLite may be. A label that repeats gets `_2`, `_3`.
  ResultSchema(std::span<const Column> columns, const SchemaOptions& options,
               std::span<const records::Value> sample = {});

  const records::SchemaPtr& schema() const { return schema_; }

  /// Sets `record.fields`, which then points into the row's values, into this schema and into `record.arena`. It does
  /// not clear the arena. Values beyond the schema's columns are ignored. Throws Error.
  void convert(std::span<const records::Value> row, records::Record& record) const;

 private:
  /// What is done to the values of one column.
  struct Conversion {
    SqlType type = SqlType::other;    ///< the column's, or that of its elements
    bool is_to_text = false;          ///< numbers become strings
    bool has_temporal_text = false;   ///< dates, times and timestamps do
    bool ends_with_fraction = false;  ///< and a whole second gets `.0`, as in Java
    bool parses_text = false;         ///< SQLite's dates, times and timestamps may come as text
    std::uint32_t second_digits = 9;  ///< that its field in an Avro file can hold
  };

  static records::Value convert(const Conversion& conversion, const records::Value& value, records::Arena& arena);

  records::SchemaPtr schema_;
  std::vector<Conversion> conversions_;
};

}  // namespace sluice::sql_module
