#include <sluice/flows/modules/sql/client/connection.hpp>

namespace sluice::sql_module {

std::uint64_t Connection::run(std::string_view sql, std::span<const Parameter> parameters) {
  const std::unique_ptr<Result> result = execute(sql, parameters);
  std::uint64_t changed = 0;
  for (bool has_result = true; has_result; has_result = result->next_result()) {
    if (result->columns().empty()) changed += result->changed_rows();
  }
  return changed;
}

}  // namespace sluice::sql_module
