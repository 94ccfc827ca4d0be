#pragma once

// Decides, during schema inference, whether a column's strings are compared as numbers or booleans: `08`, `True`.

#include <string_view>

#include <sluice/flows/records/number_format.hpp>
#include <sluice/flows/records/schema.hpp>

namespace sluice::records {

/// A summary of the cells in one column that stay strings. It decides Type::compared_as.
class TextColumnProfile {
 public:
  void add(std::string_view text, const NumberFormat& format);

  /// `others` is the type of the column's cells that did not stay strings.
  TypeKind compared_as(const Type& others) const;

  /// Sets Value::compared_as() of a string in a column that has Type::compared_as.
  static Value marked(const Value& string, const NumberFormat& format);

  /// Equal for profiles that give the same answers.
  unsigned summary() const {
    return (has_words_ ? 1U : 0) | (has_booleans_ ? 2U : 0) | (has_numbers_ ? 4U : 0) |
           (has_numbers_or_codes_ ? 8U : 0) | (has_reals_ ? 16U : 0);
  }

 private:
  bool has_words_ = false;
  bool has_booleans_ = false;
  bool has_numbers_ = false;
  bool has_numbers_or_codes_ = false;
  bool has_reals_ = false;  ///< that a long cannot hold
};

}  // namespace sluice::records
