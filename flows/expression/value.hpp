#pragma once

// The types and values of the Expression Language.

#include <cstdint>
#include <string_view>

#include <sluice/flows/time/time_zone.hpp>

namespace sluice::expression {

/// What the compiler knows of a value, and what a function asks for. Any of them may turn out null.
enum class Type : std::uint8_t {
  none,  ///< no value at all: the subject of a function that begins an expression
  any,   ///< asks for no conversion
  text,
  boolean,
  whole,
  decimal,
  number,   ///< whole or decimal
  date,     ///< to the millisecond
  instant,  ///< to the nanosecond
};

/// A value during evaluation. It owns nothing, and fits in two registers.
///
/// A boolean or a number converts to every type exactly as its text would. So one may stand in for that text, and is
/// written out only when a function asks for characters.
class Value {
 public:
  enum class Kind : std::uint8_t { null, text, boolean, whole, decimal, date, instant };

  constexpr Value() = default;

  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size is kept beside it
  static constexpr Value of(std::string_view text) { return {{.characters = text.data()}, Kind::text, text.size()}; }
  static constexpr Value of(bool truth) { return {{.whole = truth ? 1 : 0}, Kind::boolean}; }
  static constexpr Value of(std::int64_t whole) { return {{.whole = whole}, Kind::whole}; }
  static constexpr Value of(double decimal) { return {{.decimal = decimal}, Kind::decimal}; }
  static constexpr Value of(Kind date_or_instant, time::Instant moment) {
    return {{.whole = moment.seconds}, date_or_instant, static_cast<std::uint64_t>(moment.nanos)};
  }
  static Value of(const char*) = delete;  // would be taken for a bool

  Kind kind() const { return static_cast<Kind>(tag_ & 0xFFU); }
  bool is_null() const { return tag_ == 0; }

  /// Empty for null. Only for text or null.
  std::string_view text() const { return is_null() ? "" : std::string_view(payload_.characters, tag_ >> 8U); }
  /// False for every value but the boolean true.
  bool is_true() const { return kind() == Kind::boolean && payload_.whole != 0; }
  std::int64_t whole() const { return payload_.whole; }
  /// Only for a whole number or a decimal.
  double decimal() const { return kind() == Kind::whole ? static_cast<double>(payload_.whole) : payload_.decimal; }

  bool is_moment() const { return kind() >= Kind::date; }
  time::Instant moment() const { return {payload_.whole, static_cast<std::int32_t>(tag_ >> 8U)}; }

 private:
  union Payload {
    std::int64_t whole;
    double decimal;
    const char* characters;
  };

  constexpr Value(Payload payload, Kind kind, std::uint64_t size = 0)
      : payload_(payload), tag_(size << 8U | static_cast<std::uint8_t>(kind)) {}

  Payload payload_{};
  std::uint64_t tag_ =
      0;  ///< the size or the nanoseconds above the kind; as two fields they would be repacked at every call
};

inline bool both_whole(Value a, Value b) { return a.kind() == Value::Kind::whole && b.kind() == Value::Kind::whole; }

}  // namespace sluice::expression
