#pragma once

// The scalar functions and operators of queries. Scans call them directly, and SQLite in place of its own, which would
// change or miscompare a value.

#include <algorithm>
#include <span>

#include <sluice/flows/modules/query/sql/number.hpp>
#include <sluice/flows/sdk/records.hpp>

namespace sluice::query_module::sql {

/// The conversions throw Error.
struct Operands {
  std::span<const records::Value> values;
  records::Arena& arena;
  const records::ValueFormats& formats;  ///< the reader's

  const records::Value& operator[](std::size_t index) const { return values[index]; }
  Number number(std::size_t index) const;
  std::int64_t whole(std::size_t index) const;
  std::string_view text(std::size_t index) const;
};

/// A translated query calls it as `s_` followed by the name.
struct Operation {
  const char* name;
  records::Value (*apply)(const Operands&);  ///< throws Error
  bool takes_null = false;                   ///< or else a null operand makes the result null

  records::Value operator()(const Operands& in) const {
    return takes_null || std::ranges::none_of(in.values, &records::Value::is_null) ? apply(in) : records::Value();
  }
};

std::span<const Operation> operations();
const Operation& operation_named(std::string_view name);

/// The parts of operations() that have files of their own.
std::span<const Operation> text_operations();
std::span<const Operation> temporal_operations();
std::span<const Operation> statistics_operations();

/// A number as it is, or the number that a string spells. Throws Error for all else.
records::Value as_number(const records::Value& value, records::Arena& arena);
records::Value as_text(const records::Value& value, records::Arena& arena);

/// Text is ISO 8601, or has the reader's pattern. Digits are milliseconds only in a number: 20240105 may be a day.
records::Value as_temporal_of(records::Kind kind, const records::Value& value, const records::ValueFormats& formats);

/// The seconds that clocks in the host's zone show for a temporal value, from the start of 1970.
time::Instant clock_of(const records::Value& temporal);

/// Throws the Error that the value is not, say, "a number".
[[noreturn]] void refuse(const records::Value& value, std::string_view wanted);

/// The same for all lists of values that `=` finds equal, provided that both or neither of each two are temporal. It is
/// zero only if a value is null.
std::uint32_t equality_hash(std::span<const records::Value> values);

}  // namespace sluice::query_module::sql
