#include <algorithm>

#include <fmt/format.h>

#include <sluice/flows/modules/sql/read/late_rows.hpp>
#include <sluice/flows/modules/sql/statement/table_reference.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sql_module {

LateRows::LateRows(const PagePlan& plan, const MaxValueColumn& column, std::string_view condition,
                   Connection& connection)
    : plan_(plan), column_(column), condition_(condition), connection_(connection) {
  const std::optional<TableDescription> table = TableReference::parse("", "", plan.table).find(connection);
  if (!table || table->primary_key.size() != 1) return;
  const std::string& name = table->primary_key.front();
  is_unique_ = plain_column_name(name) == column.name();
  const auto key = std::ranges::find(table->columns, name, &Column::name);
  if (key != table->columns.end() && is_integer(key->type)) key_ = connection.quote_name(name);
}

std::string LateRows::having(const MaxValue& value) const {
  const std::string equals = column_.sql() + " = " + column_.literal(value, plan_.dialect, connection_);
  return trim(condition_).empty() ? equals : fmt::format("{} AND ({})", equals, condition_);
}

LateRows::Ties LateRows::measure(const MaxValue& value, std::optional<std::int64_t> known_key,
                                 std::int64_t& known_count) const {
  const std::string known =
      known_key && !key_.empty() ? fmt::format("CASE WHEN {} <= {} THEN 1 END", key_, *known_key) : "*";
  const std::string sql = fmt::format("SELECT COUNT(*), COUNT({}){} FROM {} WHERE {}", known,
                                      key_.empty() ? "" : ", MAX(" + key_ + ")", plan_.table, having(value));
  records::Arena arena;
  const std::vector<records::Value> row = query_row(connection_, sql, {}, arena);
  known_count = parse_integer(row[1].text()).value_or(0);
  return {value, parse_integer(row[0].text()).value_or(0), key_.empty() ? std::nullopt : parse_integer(row[2].text())};
}

std::string LateRows::late_condition(const Ties& covered, Step& step) {
  std::int64_t known_count = 0;
  const Ties& now = ties_.emplace(measure(covered.value, covered.greatest_key, known_count));
  const bool has_unknown_rows = known_count > covered.count;
  if (!has_unknown_rows && known_count == now.count) return {};

  std::string late = having(covered.value);
  if (now.greatest_key) late += fmt::format(" AND {} <= {}", key_, *now.greatest_key);
  if (!has_unknown_rows && covered.greatest_key)
    return fmt::format("{} AND {} > {}", late, key_, *covered.greatest_key);
  step.log(
      LogLevel::warn,
      fmt::format("more rows of {} now have the last maximum of {}, and no growing primary key tells which. All {} "
                  "are read again, so some come twice: QueryDatabaseTable reads each once",
                  plan_.table, column_.sql(), now.count));
  return late;
}

LateRows::Conditions LateRows::find(const MaxValue& maximum, std::string_view state_name, Step& step) {
  Conditions conditions;
  if (is_unique_ || maximum.is_none()) return conditions;
  state_key_ = state_key('l', state_name, column_.name());
  if (const std::optional<StoredValue> stored = step.state().get(state_key_)) {
    Decoder in(stored->bytes);
    conditions.late = late_condition(
        {MaxValue::decode(in), in.integer(), in.flag() ? std::optional(in.integer()) : std::nullopt}, step);
  }
  conditions.has_changed = !conditions.late.empty();
  if (ties_ && ties_->value == maximum) return conditions;

  std::int64_t count = 0;
  const Ties& ties = ties_.emplace(measure(maximum, std::nullopt, count));
  conditions.has_changed = true;
  // Otherwise a row that comes before its page has run is in that page, and late too. The text stays NiFi's where such
  // a row is unlikely: if no rows share the value so far, and in SQLite, which seldom has other writers.
  if (count > 1 && ties.greatest_key && connection_.product() != Product::sqlite) {
    conditions.bound = fmt::format("({} < {} OR {} <= {})", column_.sql(),
                                   column_.literal(maximum, plan_.dialect, connection_), key_, *ties.greatest_key);
  }
  return conditions;
}

void LateRows::store(Table& state) const {
  if (!ties_) return;
  Encoder out;
  ties_->value.encode(out);
  out.integer(ties_->count).flag(ties_->greatest_key.has_value());
  if (ties_->greatest_key) out.integer(*ties_->greatest_key);
  // An idle run must cause no commit.
  std::string bytes = out.take();
  if (state.get(state_key_).value_or(StoredValue()).bytes != bytes) state.put(state_key_, {std::move(bytes)});
}

}  // namespace sluice::sql_module
