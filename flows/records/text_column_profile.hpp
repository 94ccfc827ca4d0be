#pragma once

// Decides, during schema inference, whether a column's strings are compared as numbers or booleans: `08`, `True`.

#include <string_view>

#include <sluice/flows/records/number_format.hpp>
#include <sluice/flows/records/schema.hpp>

namespace sluice::records {

/// A summary of the cells in one column that stay strings. It decides Type::compared_as.
class TextColumnProfile {
 public:
  /// Of a text that spells neither a number nor a boolean.
  static TextColumnProfile of_words() {
    TextColumnProfile profile;
    profile.seen_ = words;
    return profile;
  }

  void add(std::string_view text, const NumberFormat& format);

  void add(const TextColumnProfile& other) { seen_ |= other.seen_; }
  bool includes(const TextColumnProfile& other) const { return (other.seen_ & ~seen_) == 0; }

  /// `others` is the type of the column's cells that did not stay strings.
  TypeKind compared_as(const Type& others) const;

  /// Sets Value::compared_as() of a string in a column that has Type::compared_as.
  static Value marked(const Value& string, const NumberFormat& format);

  /// Equal for profiles that give the same answers.
  unsigned summary() const { return seen_; }

 private:
  static constexpr unsigned words = 1;
  static constexpr unsigned booleans = 2;
  static constexpr unsigned numbers = 4;
  static constexpr unsigned numbers_or_codes = 8;
  static constexpr unsigned reals = 16;  ///< that a long cannot hold

  bool has(unsigned any_of) const { return (seen_ & any_of) != 0; }

  unsigned seen_ = 0;
};

}  // namespace sluice::records
