#pragma once

// Rewrites a statement for PostgreSQL's ODBC driver, which does not tell the server the types of parameters.

#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/modules/sql/odbc/link.hpp>

namespace sluice::sql_module::odbc {

/// Throws Refusal for COPY FROM STDIN and COPY TO STDOUT, from which the driver would never return.
void check_for_psqlodbc(std::string_view sql);

/// `types` are those of the parameters.
std::string adapt_for_psqlodbc(std::string_view sql, const std::vector<SQLSMALLINT>& types);

}  // namespace sluice::sql_module::odbc
