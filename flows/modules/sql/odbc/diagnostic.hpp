#pragma once

// An error of an ODBC driver, and who is to blame for it.

#include <string>
#include <string_view>

#include <sluice/flows/modules/sql/client/blame.hpp>
#include <sluice/flows/modules/sql/odbc/link.hpp>

namespace sluice::sql_module::odbc {

struct Diagnostic {
  /// Of the last call on the handle. `password` is masked in the message.
  static Diagnostic read(SQLSMALLINT handle_type, SQLHANDLE handle, std::string_view password);

  Blame blame(Product product) const;

  /// Whether the state is a general one, which drivers also report for a connection that is cut.
  bool is_vague() const { return state.empty() || state.starts_with("HY") || state.starts_with("01"); }

  std::string state;
  int vendor_code = 0;
  std::string message;
};

}  // namespace sluice::sql_module::odbc
