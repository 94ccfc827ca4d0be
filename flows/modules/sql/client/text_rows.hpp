#pragma once

// Small results, such as those of a database's catalog, held whole and as text.

#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/modules/sql/client/connection.hpp>

namespace sluice::sql_module {

/// A null or a temporal value is empty.
using TextRow = std::vector<std::string>;

std::vector<TextRow> read_text_rows(Result& result);

/// Runs a query with a text for each `?`.
std::vector<TextRow> select_text(Connection& connection, std::string_view sql,
                                 const std::vector<std::string_view>& arguments);

}  // namespace sluice::sql_module
