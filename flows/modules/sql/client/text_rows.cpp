#include <sluice/flows/modules/sql/client/text_rows.hpp>

namespace sluice::sql_module {

std::vector<TextRow> read_text_rows(Result& result) {
  std::vector<TextRow> rows;
  std::vector<records::Value> values(result.columns().size());
  for (records::Arena arena; result.next(values, arena); arena.clear()) {
    TextRow& row = rows.emplace_back();
    for (const records::Value& value : values) row.emplace_back(value.text());
  }
  return rows;
}

std::vector<TextRow> select_text(Connection& connection, std::string_view sql,
                                 const std::vector<std::string_view>& arguments) {
  std::vector<Parameter> parameters;
  parameters.reserve(arguments.size());
  for (const std::string_view text : arguments) parameters.push_back({records::Value::string(text), SqlType::varchar});
  return read_text_rows(*connection.execute(sql, parameters));
}

}  // namespace sluice::sql_module
