#pragma once

// The functions that Sluice registers with SQLite, to use where SQLite's own would change or miscompare a value.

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

/// A translated query calls it as `s_` followed by the name.
struct Operation {
  const char* name;
  records::Value (*apply)(const Operands&);  ///< throws Error
  bool takes_null = false;                   ///< or else a null operand makes the result null
};

std::span<const Operation> operations();

/// A number as it is, or the number that a string spells. Throws Error for all else.
records::Value as_number(const records::Value& value, records::Arena& arena);

}  // namespace sluice::query_module::sql
