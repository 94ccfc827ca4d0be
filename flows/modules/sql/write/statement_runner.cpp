#include <algorithm>

#include <sluice/flows/modules/sql/statement/table_reference.hpp>
#include <sluice/flows/modules/sql/write/statement_runner.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sql_module {
namespace {

/// A shorter run does not repay the round trips of starting a bulk insert.
constexpr std::size_t repeats_before_bulk = 32;

/// Well below MySQL's max_allowed_packet.
constexpr std::size_t max_joined_bytes = kibibytes(256).bytes;

bool is_text(SqlType type) {
  using enum SqlType;
  return type == varchar || type == character || type == longvarchar || type == nvarchar || type == nchar ||
         type == longnvarchar || type == clob || type == nclob;
}

/// Whether a column takes a parameter of that type without a cast that could round or reinterpret it.
bool takes_as_it_is(const Column& column, SqlType type) {
  if (column.is_computed) return false;
  if (type == SqlType::other) return !is_binary(column.type);
  if (is_text(type)) return is_text(column.type);
  if (is_integer(type)) return is_number(column.type) || is_text(column.type);
  if (is_decimal(type)) return is_decimal(column.type) || is_floating(column.type);
  if (type == SqlType::floating) return column.type == SqlType::double_precision;
  if (is_boolean(type)) return is_boolean(column.type);
  if (is_binary(type)) return is_binary(column.type);
  if (is_timestamp(type)) return is_timestamp(column.type);
  return column.type == type;
}

/// Null unless exactly one column can be meant.
const Column* find_column(const TableDescription& table, std::string_view written) {
  const std::string name = Identifier::parse(written).text;
  const auto is_meant = [&](const Column& column) { return equals_ignoring_case(column.name, name); };
  return std::ranges::count_if(table.columns, is_meant) == 1 ? &*std::ranges::find_if(table.columns, is_meant)
                                                             : nullptr;
}

}  // namespace

void StatementRunner::run(std::string_view sql, const StatementShape& shape, std::span<const Parameter> parameters) {
  if (shape.only_changes_rows && !parameters.empty()) return repeat(sql, shape, parameters);
  const Product product = connection_.product();
  const bool can_join = product == Product::postgresql || (product == Product::mysql && shape.literal_rows_at > 0);
  // Whether `\'` ends a string depends on the session, so such a statement might run on into the next.
  if (shape.only_changes_rows && can_join && sql.find("\\'") == std::string_view::npos) return join(sql, shape);
  flush();
  connection_.run(sql, parameters);
}

void StatementRunner::flush() {
  if (rows_) rows_->flush();
  if (holds_row_) {
    add_held_row();
    rows_->flush();
  }
  if (added_rows_at_ > 0 && connection_.product() == Product::mysql) {
    connection_.run(std::string_view(joined_).substr(0, added_rows_at_ - 1));
    joined_.replace(0, added_rows_at_, insert_start_);
  }
  if (!joined_.empty()) connection_.run(joined_);
  joined_.clear();
  insert_start_.clear();
  added_rows_at_ = 0;
}

void StatementRunner::add_held_row() {
  if (!std::exchange(holds_row_, false)) return;
  rows_->add(row_);
  held_values_.clear();
}

void StatementRunner::repeat(std::string_view sql, const StatementShape& shape, std::span<const Parameter> parameters) {
  if (!joined_.empty()) flush();
  // Amounts such as 10 and 10.5 come mixed, and in a row to insert a whole number is the same as a decimal.
  const auto fits = [&](const Parameter& parameter, const Column& column) {
    return parameter.type == column.type ||
           (shape.has_only_placeholders && parameter.type == SqlType::bigint && column.type == SqlType::numeric);
  };
  const bool is_same_sql = rows_ && sql == repeated_sql_;
  if (!is_same_sql || !std::ranges::equal(parameters, types_, fits)) {
    flush();
    rows_.reset();
    repeated_sql_ = sql;
    if (!is_same_sql) types_.clear();
    types_.resize(parameters.size());
    for (std::size_t index = 0; index < types_.size(); ++index) {
      if (!fits(parameters[index], types_[index])) types_[index].type = parameters[index].type;
    }
    repeats_ = 0;
    rows_ = connection_.repeat(repeated_sql_, types_);
  }
  if (repeats_++ == repeats_before_bulk && shape.has_only_placeholders) try_bulk_insert(shape);
  add_held_row();
  holds_row_ = shape.is_insert && connection_.product() == Product::mysql;
  row_.clear();
  for (const Parameter& it : parameters) row_.push_back(holds_row_ ? held_values_.keep(it.value) : it.value);
  if (!holds_row_) rows_->add(row_);
}

void StatementRunner::try_bulk_insert(const StatementShape& shape) {
  if (connection_.product() != Product::postgresql) return;  // elsewhere it is no faster
  flush();
  const std::shared_ptr<const TableDescription> table = find_table_(shape.tables.front());
  if (!table || (shape.columns.empty() ? table->columns.size() : shape.columns.size()) != types_.size()) return;
  std::vector<std::string> names;
  std::vector<Column> columns;
  for (std::size_t index = 0; index < types_.size(); ++index) {
    const Column* column = shape.columns.empty() ? &table->columns[index] : find_column(*table, shape.columns[index]);
    if (column == nullptr || !takes_as_it_is(*column, types_[index].type)) return;
    names.push_back(shape.columns.empty() ? connection_.quote_name(column->name) : shape.columns[index]);
    columns.push_back(*column);
  }
  rows_.reset();
  rows_ = connection_.insert(shape.tables.front(), names, columns);
}

void StatementRunner::join(std::string_view sql, const StatementShape& shape) {
  const std::string_view start = sql.substr(0, shape.literal_rows_at);
  const bool adds_rows = !start.empty() && start == insert_start_ && shape.literal_row_width == insert_width_;
  if (rows_ || joined_.size() + sql.size() > max_joined_bytes ||
      (!adds_rows && connection_.product() == Product::mysql)) {
    flush();
    rows_.reset();
  }
  added_rows_at_ = adds_rows && !joined_.empty() ? joined_.size() + 1 : 0;
  if (joined_.empty()) {
    joined_ = sql;
  } else if (adds_rows) {
    joined_.append(",").append(sql.substr(start.size()));
  } else {
    joined_.append(";\n").append(sql);
  }
  insert_start_ = start;
  insert_width_ = shape.literal_row_width;
}

}  // namespace sluice::sql_module
