#pragma once

// Values as the text that SQL databases print and parse. connection.hpp has the rules.

#include <string>
#include <string_view>

#include <sluice/flows/modules/sql/client/metadata.hpp>
#include <sluice/flows/sdk/record_values.hpp>

namespace sluice::sql_module {

/// The text of a value that is not null, for a column of that type. A temporal value is `2024-03-01`, `14:30:00.25` or
/// both, with its offset from UTC if the type has a zone, and a container is JSON. Any other value is its own text. The
/// view stays valid as long as the value and `buffer`.
std::string_view to_sql_text(const records::Value& value, SqlType type, std::string& buffer);

/// The value of a column of that type, other than an array, from the text that the database prints for it. Binary
/// columns come as their bytes. The value may point into `text` or `arena`.
records::Value from_sql_text(std::string_view text, SqlType type, records::Arena& arena);

}  // namespace sluice::sql_module
