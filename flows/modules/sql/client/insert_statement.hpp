#pragma once

#include <span>
#include <string>
#include <string_view>

namespace sluice::sql_module {

/// An INSERT of one row, with a `?` for each of `names`. They and `table` are SQL.
inline std::string insert_statement(std::string_view table, std::span<const std::string> names) {
  std::string list;
  std::string placeholders;
  for (const std::string& name : names) {
    list.append(list.empty() ? "" : ", ").append(name);
    placeholders += placeholders.empty() ? "?" : ", ?";
  }
  return "INSERT INTO " + std::string(table) + " (" + list + ") VALUES (" + placeholders + ")";
}

}  // namespace sluice::sql_module
