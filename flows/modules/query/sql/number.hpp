#pragma once

// Exact decimal arithmetic for SQL.

#include <cstdint>
#include <string_view>

#include <sluice/flows/sdk/records.hpp>

namespace sluice::query_module::sql {

/// A number to compute with. It is exact while it fits in 38 digits, and a double from then on. All bytes zero is 0.
/// An operation with no finite result throws Error.
class Number {
 public:
  enum class Rounding : std::uint8_t { half_up, towards_zero, floor, ceiling };

  Number() = default;
  explicit Number(std::int64_t whole) : units_(whole) {}
  static Number of_real(double real);
  /// Takes JSON's spelling.
  static Number parse(std::string_view digits);

  Number operator+(const Number& other) const;
  Number operator-() const;
  Number operator*(const Number& other) const;
  Number operator%(const Number& other) const;
  /// A double.
  Number operator/(const Number& other) const;
  /// Without the fraction.
  Number quotient(const Number& other) const;

  /// With just that many digits after the point. A negative count rounds to tens, hundreds and so on.
  Number rounded(std::int64_t digits, Rounding rounding) const;

  bool is_zero() const { return units_ == 0 && real_ == 0; }
  double real() const;
  records::Value value(records::Arena& arena) const;

 private:
  __extension__ using Wide = __int128;

  /// Each returns false if the digits do not fit.
  bool widen(std::int64_t scale);
  bool align(Number& other) { return widen(other.scale_) && other.widen(scale_); }

  // SQLite aligns the state of an aggregate to 8 bytes only, so copy a Number in and out of that.
  Wide units_ = 0;
  double real_ = 0;
  std::int32_t scale_ = 0;
  bool is_real_ = false;
};

/// Exactly, for numbers of any size in JSON's spelling. Negative, zero or positive.
int compare_numbers(std::string_view one, std::string_view other);

}  // namespace sluice::query_module::sql
