#include <algorithm>

#include <sluice/flows/modules/sql/client/sql_scanner.hpp>
#include <sluice/flows/modules/sql/read/table_query.hpp>
#include <sluice/flows/modules/sql/statement/sql_tokens.hpp>
#include <sluice/flows/modules/sql/statement/table_reference.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sql_module {
namespace {

/// The flow's SQL as a part of ours. It has no parameters, so a `?` in it is PostgreSQL's operator, and neither a
/// semicolon nor a comment at its end may cut off what follows.
std::string embedded(std::string_view sql, Product product) {
  std::vector<SqlSpan> spans = scan_sql(trim(sql), product);
  if (!spans.empty() && spans.back().kind == SqlSpan::Kind::semicolon) spans.pop_back();
  std::string text;
  for (const SqlSpan& span : spans) {
    text += span.kind == SqlSpan::Kind::placeholder && product == Product::postgresql ? "??" : span.text;
  }
  if (!spans.empty() && spans.back().kind == SqlSpan::Kind::comment) text += '\n';
  return text;
}

bool asks_for_time(std::string_view sql, Product product) {
  return std::ranges::any_of(tokenize_sql(sql, product), [](const SqlToken& token) {
    return token.is({"now", "current_timestamp", "current_date", "localtimestamp", "clock_timestamp",
                     "statement_timestamp", "transaction_timestamp", "curdate", "utc_timestamp", "sysdate",
                     "systimestamp", "getdate", "getutcdate", "sysdatetime", "sysutcdatetime"});
  });
}

std::string then(RowPlace place) { return fmt::format(" THEN {}", static_cast<char>(place)); }

}  // namespace

TableQuery::TableQuery(const TableSelection& selection, Connection& connection)
    : product_(connection.product()),
      source_(selection.table),
      columns_(embedded(selection.columns, product_)),
      condition_(embedded(selection.condition, product_)),
      reads_clock_(
          asks_for_time(selection.custom_query.empty() ? selection.columns : selection.custom_query, product_)) {
  const bool is_custom = !selection.custom_query.empty();
  if (is_custom) source_ = fmt::format("({}) {}", embedded(selection.custom_query, product_), selection.table);
  // Oracle takes no other column after a bare `*`.
  if (is_custom || columns_.empty() || columns_ == "*") {
    columns_ = product_ == Product::oracle ? selection.table + ".*" : "*";
  }

  max_value_columns_ = MaxValueColumn::describe(selection.max_value_columns, source_, connection);
  if (is_custom || max_value_columns_.empty()) return;
  const std::optional<TableDescription> table = TableReference::parse("", "", selection.table).find(connection);
  if (!table) return;
  const auto is_followed = [&](const std::string& name) {
    return plain_column_name(name) == max_value_columns_.front().name();
  };
  // Two columns may differ only in their letter case.
  if (std::ranges::count_if(table->columns, is_followed, &Column::name) == 1) {
    may_be_null_ = std::ranges::find_if(table->columns, is_followed, &Column::name)->is_nullable;
    is_unique_ = table->primary_key.size() == 1 && is_followed(table->primary_key.front());
  }
  primary_key_ = table->primary_key;
}

void TableQuery::start(BoundStatement& out) const {
  out.parameters.clear();
  out.arena.clear();
  out.sql = "SELECT ";
}

void TableQuery::compare(std::string_view comparison, const MaxValue& value, BoundStatement& out) const {
  const MaxValueColumn& column = max_value_columns_.front();
  if (value.is_none()) {
    out.sql += column.compared() + (comparison == "=" ? " IS NULL" : " IS NOT NULL");
  } else {
    out.sql += fmt::format("{} {} ?", column.compared(), comparison);
    out.parameters.push_back(column.parameter(value, out.arena));
  }
}

void TableQuery::add_place(const ReadPosition& position, const MaxValue* maximum, BoundStatement& out) const {
  const auto when = [&](std::string_view comparison, const MaxValue& value, RowPlace place) {
    out.sql += " WHEN ";
    compare(comparison, value, out);
    out.sql += then(place);
  };
  out.sql += ", CASE";
  when("=", position.value, RowPlace::at_position);
  if (maximum != nullptr) {
    when("=", *maximum, RowPlace::at_maximum);
    when(">", *maximum, RowPlace::beyond_maximum);
  }
  out.sql += " ELSE 0 END sluice_place";
}

void TableQuery::add_source(const ReadPosition* position, BoundStatement& out) const {
  out.sql += " FROM " + source_;
  const bool has_bound = position != nullptr && (position->is_closed || !position->value.is_none());
  if (has_bound) {
    out.sql += " WHERE ";
    compare(position->is_closed ? ">" : ">=", position->value, out);
    const MaxValueColumn& column = max_value_columns_.front();
    if (const std::string indexed = column.index_condition(); !indexed.empty() && !position->value.is_none()) {
      out.sql += " AND " + indexed;
      out.parameters.insert(out.parameters.end(), 2, column.parameter(position->value, out.arena));
    }
  }
  if (!condition_.empty()) out.sql += fmt::format(" {} ({})", has_bound ? "AND" : "WHERE", condition_);
}

std::string TableQuery::order(const ReadPosition& position) const {
  const std::string& column = max_value_columns_.front().sql();
  if (!may_be_null_ || position.is_closed || !position.value.is_none()) return column;
  if (product_ == Product::postgresql || product_ == Product::oracle) return column + " NULLS FIRST";
  return product_ == Product::other ? fmt::format("CASE WHEN {0} IS NULL THEN 0 ELSE 1 END, {0}", column) : column;
}

void TableQuery::all_rows(BoundStatement& out) const {
  start(out);
  out.sql += columns_;
  add_source(nullptr, out);
}

void TableQuery::maximums(const ReadPosition& position, std::span<const MaxValue> others, bool counts,
                          BoundStatement& out) const {
  start(out);
  for (std::size_t index = 0; index < max_value_columns_.size(); ++index) {
    const MaxValueColumn& column = max_value_columns_[index];
    const bool has_bound = index > 0 && !others[index - 1].is_none();
    if (has_bound) out.parameters.push_back(column.parameter(others[index - 1], out.arena));
    if (index > 0) out.sql += ", ";
    out.sql += column.select(has_bound ? fmt::format("MAX(CASE WHEN {0} > ? THEN {0} END)", column.compared())
                                       : fmt::format("MAX({})", column.compared()));
  }
  if (counts) out.sql += ", COUNT(*)";
  add_source(&position, out);
}

void TableQuery::new_rows(const ReadPosition& position, const MaxValue& maximum, BoundStatement& out) const {
  start(out);
  out.sql += columns_;
  add_place(position, &maximum, out);
  add_source(&position, out);
}

void TableQuery::ordered_new_rows(const ReadPosition& position, BoundStatement& out) const {
  const MaxValueColumn& column = max_value_columns_.front();
  const std::string rank = is_unique_ || column.has_one_spelling()
                               ? "NULL"
                               : fmt::format("DENSE_RANK() OVER (ORDER BY {})", order(position));
  start(out);
  out.sql += fmt::format("{}, {} sluice_value, {} sluice_rank", columns_, column.select(column.compared()), rank);
  add_place(position, nullptr, out);
  add_source(&position, out);
  out.sql += " ORDER BY " + order(position);
}

}  // namespace sluice::sql_module
