#pragma once

#include <span>

#include <sluice/flows/modules/query/sql/number.hpp>
#include <sluice/flows/sdk/records.hpp>

namespace sluice::query_module::sql {

struct Operands {
  std::span<const records::Value> values;
  records::Arena& arena;
  const records::ValueFormats& formats;  ///< the reader's

  const records::Value& operator[](std::size_t index) const { return values[index]; }
};

/// What a translated query calls, as `s_` and the name, wherever SQLite's own way would change or misjudge a value.
struct Operation {
  const char* name;
  records::Value (*apply)(const Operands&);  ///< throws Error
  bool takes_null = false;                   ///< or else a null operand makes the result null
};

std::span<const Operation> operations();

/// A number as it is, or the number that a string spells. Throws Error for all else.
records::Value as_number(const records::Value& value, records::Arena& arena);

}  // namespace sluice::query_module::sql
