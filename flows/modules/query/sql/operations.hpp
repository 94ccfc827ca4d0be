#pragma once

#include <span>

#include <sluice/flows/modules/query/sql/number.hpp>
#include <sluice/flows/records/value_formats.hpp>

namespace sluice::records::sql {

struct Operands {
  std::span<const Value> values;
  Arena& arena;
  const ValueFormats& formats;  ///< the reader's

  const Value& operator[](std::size_t index) const { return values[index]; }
};

/// What a translated query calls, as `s_` and the name, wherever SQLite's own way would change or misjudge a value.
struct Operation {
  const char* name;
  Value (*apply)(const Operands&);  ///< throws Error
  bool takes_null = false;          ///< or else a null operand makes the result null
};

std::span<const Operation> operations();

/// A number as it is, or the number that a string spells. Throws Error for all else.
Value as_number(const Value& value, Arena& arena);

}  // namespace sluice::records::sql
