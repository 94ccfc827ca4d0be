#include <sluice/flows/modules/sql/client/sql_scanner.hpp>
#include <sluice/flows/modules/sql/odbc/psqlodbc_statement.hpp>
#include <sluice/flows/modules/sql/postgresql/server_errors.hpp>
#include <sluice/flows/modules/sql/statement/sql_tokens.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sql_module::odbc {
namespace {

/// Without a cast, `? + 1` would take none but a small integer.
std::string_view placeholder_for(SQLSMALLINT type) {
  if (type == SQL_INTEGER) return "CAST(? AS integer)";
  if (type == SQL_BIGINT) return "CAST(? AS bigint)";
  return type == SQL_NUMERIC ? "CAST(? AS numeric)" : "?";
}

bool copies_with_client(std::string_view sql) {
  if (ascii_lower_case(sql).find("copy") == std::string::npos) return false;
  bool is_copy = false;
  SqlToken previous{.kind = SqlToken::Kind::semicolon};
  for (const SqlToken& token : tokenize_sql(sql, Product::postgresql)) {
    if (previous.kind == SqlToken::Kind::semicolon) is_copy = token.is({"copy"});
    if (is_copy && previous.is({"from", "to"}) && token.is({"stdin", "stdout"})) return true;
    previous = token;
  }
  return false;
}

}  // namespace

void check_for_psqlodbc(std::string_view sql) {
  if (copies_with_client(sql)) postgresql::refuse_copy();
}

std::string adapt_for_psqlodbc(std::string_view sql, const std::vector<SQLSMALLINT>& types) {
  std::string text;
  std::size_t index = 0;
  for (const SqlSpan& span : scan_sql(sql, Product::postgresql)) {
    text +=
        span.kind == SqlSpan::Kind::placeholder && index < types.size() ? placeholder_for(types[index++]) : span.text;
  }
  return text;
}

}  // namespace sluice::sql_module::odbc
