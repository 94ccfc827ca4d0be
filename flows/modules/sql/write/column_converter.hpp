#pragma once

// Converts the values of records to the types of a table's columns.
//
// A cell of CSV is only text, and a database may take bad text without a word: SQLite stores `three` in an integer
// column, and PostgreSQL guesses which part of `01/02/2024` is the month. So numbers and dates are checked here. Limits
// such as a column's length or scale are left to the database.

#include <cstdint>

#include <sluice/flows/modules/sql/client/metadata.hpp>
#include <sluice/flows/sdk/records.hpp>

namespace sluice::sql_module {

/// How text spells the bytes for a binary column.
enum class BinaryFormat : std::uint8_t { utf8, hexadecimal, base64 };

/// What the conversion of any column depends on.
struct ConversionRules {
  const records::ValueFormats& formats;  ///< the reader's
  bool is_textual;                       ///< the reader's format has only strings
  BinaryFormat binary_format;
};

/// For one column. The rules must outlive it.
class ColumnConverter {
 public:
  ColumnConverter(const Column& column, Product product, const ConversionRules& rules);

  /// Blank text becomes null, except in a column of text or bytes. The result may point into the value or the arena.
  /// Throws Error.
  records::Value convert(const records::Value& value, records::Arena& arena) const {
    if (value.is_null() || (type_ == Target::text && value.kind() == records::Kind::string)) return value;
    return convert_slowly(value, arena);
  }

 private:
  enum class Target : std::uint8_t { any, untyped, text, integer, number, boolean, temporal, binary };

  records::Value convert_slowly(const records::Value& value, records::Arena& arena) const;
  records::Value to_array(const records::Value& value, records::Arena& arena) const;
  records::Value to_scalar(Target target, const records::Value& value, records::Arena& arena) const;
  records::Value to_number(bool is_whole, const records::Value& value, records::Arena& arena) const;
  records::Value to_boolean(const records::Value& value) const;
  records::Value to_temporal(const records::Value& value, records::Arena& arena) const;
  records::Value from_iso(std::string_view text, records::Arena& arena) const;
  records::Value to_binary(const records::Value& value, records::Arena& arena) const;
  [[noreturn]] void refuse(const records::Value& value, std::string_view problem) const;

  const ConversionRules* rules_;
  Product product_;
  SqlType sql_type_;           ///< of an array, that of its elements
  Target type_ = Target::any;  ///< `any` for an array
  Target element_ = Target::any;
  bool is_array_;
  bool has_own_separators_;  ///< strings spell numbers with the reader's separators
};

}  // namespace sluice::sql_module
