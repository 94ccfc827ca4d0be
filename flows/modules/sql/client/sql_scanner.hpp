#pragma once

// Cuts SQL into code, quoted text and comments, by the rules of one database. It does not parse statements.

#include <cstdint>
#include <string_view>
#include <vector>

#include <sluice/flows/modules/sql/client/metadata.hpp>

namespace sluice::sql_module {

struct SqlSpan {
  enum class Kind : std::uint8_t {
    code,
    string,       ///< with its quotes and any prefix, such as PostgreSQL's `E'...'` and `$tag$...$tag$`
    quoted_name,  ///< with its quotes
    comment,
    placeholder,  ///< a `?`. For PostgreSQL, `??` is code, and stands for the operator `?`
    semicolon,
  };

  Kind kind;
  std::string_view text;
};

/// Together the spans are all of `sql`. A quote or comment that is not closed runs to the end.
std::vector<SqlSpan> scan_sql(std::string_view sql, Product product);

}  // namespace sluice::sql_module
