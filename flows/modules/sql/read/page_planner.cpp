#include <algorithm>
#include <limits>

#include <fmt/format.h>

#include <sluice/flows/modules/sql/read/fetch_properties.hpp>
#include <sluice/flows/modules/sql/read/late_rows.hpp>
#include <sluice/flows/modules/sql/read/page_planner.hpp>
#include <sluice/flows/modules/sql/read/property_values.hpp>
#include <sluice/flows/modules/sql/read/read_position.hpp>
#include <sluice/flows/modules/sql/statement/table_reference.hpp>

namespace sluice::sql_module {
namespace {

using records::Value;

std::string joined(const std::vector<std::string>& parts, std::string_view separator) {
  return fmt::format("{}", fmt::join(parts, separator));
}

/// One item of a list from an attribute: `*`, or a dotted name and perhaps a direction.
std::string name_sql(std::string_view item, const Connection& connection) {
  if (item == "*") return "*";
  const std::size_t space = item.rfind(' ');
  const std::string_view last = space == std::string_view::npos ? "" : item.substr(space);
  const bool has_direction = equals_ignoring_case(last, " asc") || equals_ignoring_case(last, " desc");
  if (!has_direction) return TableReference::parse("", "", item).sql(connection);
  return TableReference::parse("", "", item.substr(0, space)).sql(connection).append(last);
}

std::string from_clause(const PagePlan& plan, const std::vector<std::string>& conditions) {
  return fmt::format(" FROM {}{}{}", plan.table, conditions.empty() ? "" : " WHERE ", joined(conditions, " AND "));
}

/// Widens the conditions to the rows for which `other` holds, unless that is empty.
std::vector<std::string> or_else(const std::vector<std::string>& conditions, const std::string& other) {
  if (other.empty()) return conditions;
  return {fmt::format("(({}) OR ({}))", joined(conditions, " AND "), other)};
}

std::int64_t whole_number(const Value& value) {
  const std::optional<std::int64_t> number = parse_integer(value.text());
  if (!number) {
    throw Error("{} must hold whole numbers of at most 64 bits, and has the value {}", page_property::partition_column,
                quote(value.text()));
  }
  return *number;
}

/// Sets the number of pages from the least and the greatest value of the partition column.
void cut_by_values(const Value& least, const Value& greatest, PagePlan& plan) {
  if (least.is_null()) return;
  plan.first_value = whole_number(least);
  const std::uint64_t span =
      static_cast<std::uint64_t>(whole_number(greatest)) - static_cast<std::uint64_t>(plan.first_value);
  plan.count = std::min(span / plan.page_size, std::numeric_limits<std::uint64_t>::max() - 1) + 1;
}

/// Each page is a query of its own, and a server may order equal rows differently in each. Some would then be in two
/// pages and others in none, so the primary key is added to the order. SQLite's order does not vary.
void make_order_total(const std::string& from, std::uint64_t rows, Connection& connection, PagePlan& plan, Step& step) {
  const bool needs_order = is_sql_server(plan.dialect) && plan.order.empty();
  if (!needs_order && (plan.count < 2 || connection.product() == Product::sqlite)) return;
  const std::vector<std::string> order = split_list(plan.order);
  const std::optional<TableDescription> table = TableReference::parse("", "", plan.table).find(connection);
  const bool has_key = table && !table->primary_key.empty() && !plain_column_name(plan.columns).starts_with("distinct");
  std::vector<std::string> missing;
  for (const std::string& name : has_key ? table->primary_key : std::vector<std::string>()) {
    if (std::ranges::find(order, plain_column_name(name), plain_column_name) == order.end()) {
      missing.push_back(connection.quote_name(name));
    }
  }
  if (has_key && missing.empty()) return;
  if (!plan.max_value_columns.empty()) {
    records::Arena arena;
    const std::string sql = fmt::format("SELECT COUNT(DISTINCT {}){}", order.front(), from);
    if (query_row(connection, sql, {}, arena).front().text() == DecimalText(rows).view()) return;
  }

  if (has_key) {
    plan.order += (plan.order.empty() ? "" : ", ") + joined(missing, ", ");
  } else if (needs_order) {
    throw Error("SQL Server needs an order to cut pages: set {}", page_property::order);
  } else if (order.empty() || !plan.max_value_columns.empty()) {
    step.log(LogLevel::warn,
             fmt::format("{} has no primary key to order its rows by, so pages may lose or repeat some: set {}",
                         plan.table, page_property::partition_column));
  }
}

}  // namespace

NamesProperty::NamesProperty(Expression source)
    : source_(std::move(source)), template_(source_, StatementTemplate::SoleExpression::name) {}

std::string NamesProperty::sql(const FlowFile* flowfile, const Connection& connection) const {
  if (flowfile == nullptr || source_.constant()) return source_.text({});
  if (source_.pieces().size() > 1) return template_.text(*flowfile, connection.product());
  std::vector<std::string> names = split_list(source_.text(*flowfile));
  for (std::string& name : names) name = name_sql(name, connection);
  return joined(names, ", ");
}

PagePlanner::PagePlanner(Setup& setup)
    : pool_(setup.service<ConnectionPool>(connection_pool_property().name)),
      database_type_(read_database_type(setup)),
      table_(setup.expression(fetch_property::table_name)),
      columns_(setup.expression(fetch_property::columns)),
      max_value_columns_(setup.expression(fetch_property::max_value_columns)),
      partition_column_(setup.expression(page_property::partition_column)),
      order_(setup.expression(page_property::order)),
      condition_(setup.expression(fetch_property::condition)),
      page_size_(setup.expression(page_property::partition_size)),
      timeout_(setup.expression(fetch_property::max_wait_time)),
      initial_values_(read_initial_max_values(setup)),
      sends_empty_(setup.boolean(page_property::sends_empty)) {
  if (split_list(setup.expression(page_property::partition_column).constant().value_or("")).size() > 1) {
    setup.refuse(page_property::partition_column, "it takes one column, and no list");
  }
}

PagePlanner::Planned PagePlanner::plan(const FlowFile* flowfile, Step& step) const {
  const Scope scope = scope_of(flowfile);
  const std::string database = pool_->database_name(flowfile);
  const BorrowedConnection connection =
      pool_->database(database).borrow({step.stop_token(), parse_duration(timeout_.text(scope))});
  const std::vector<std::string> names = split_list(max_value_columns_.sql(flowfile, *connection));
  PagePlan plan{.dialect = dialect_of(database_type_, connection->product()),
                .table = table_.sql(flowfile, *connection),
                .columns = columns_.sql(flowfile, *connection),
                .max_value_columns = joined(names, ", "),
                .order = names.empty() ? order_.sql(flowfile, *connection) : joined(names, ", "),
                .partition_column = partition_column_.sql(flowfile, *connection),
                .page_size = count_of(page_size_, scope, page_property::partition_size),
                .sends_empty = sends_empty_,
                .id = step.environment().random_uuid()};
  if (plan.table.empty()) throw Error("{} is empty", fetch_property::table_name);
  if (split_list(plan.partition_column).size() > 1) {
    throw Error("{} takes one column, and no list", page_property::partition_column);
  }

  // The lower bounds.
  const std::string state_name = database.empty() ? plan.table : database + ":" + plan.table;
  const std::vector<MaxValueColumn> columns = MaxValueColumn::describe(names, plan.table, *connection);
  std::vector<MaxValue> maximums;
  std::vector<std::string> conditions;
  std::vector<std::string> selected;
  for (const MaxValueColumn& column : columns) {
    std::optional<MaxValue> value = load_max_value(step.state(), state_name, column.name());
    if (const auto given = initial_values_.find(column.name()); !value && given != initial_values_.end()) {
      if (const std::string text = given->second.text(scope); !text.empty()) value = column.parse(text);
    }
    if (value) {
      conditions.push_back(fmt::format(
          "{} {} {}", column.sql(), maximums.empty() ? ">" : ">=", column.literal(*value, plan.dialect, *connection)));
    }
    maximums.push_back(value.value_or(MaxValue()));
    selected.push_back(column.select(fmt::format("MAX({})", column.compared())));
  }
  const std::string own_condition = condition_.text(scope, connection->product());
  if (!trim(own_condition).empty()) conditions.push_back("(" + own_condition + ")");

  const bool cuts_by_values = !plan.partition_column.empty();
  const bool counts = !cuts_by_values && plan.page_size > 0;
  if (cuts_by_values) selected.push_back(fmt::format("MIN({0}), MAX({0})", plan.partition_column));
  if (counts) selected.emplace_back("COUNT(*)");
  if (selected.empty()) selected.emplace_back("MAX(1)");
  records::Arena arena;
  const auto measure = [&](const std::vector<std::string>& all) {
    return query_row(*connection, "SELECT " + joined(selected, ", ") + from_clause(plan, all), {}, arena);
  };
  std::vector<Value> row = measure(conditions);
  for (std::size_t index = 0; index < columns.size(); ++index) {
    if (!row[index].is_null()) maximums[index] = columns[index].value_of(row[index]);
  }

  std::optional<LateRows> late_rows;
  LateRows::Conditions ties;
  if (!columns.empty()) {
    ties =
        late_rows.emplace(plan, columns.front(), own_condition, *connection).find(maximums.front(), state_name, step);
  }
  if (ties.has_changed) row = measure(or_else(conditions, ties.late));

  // The upper bounds.
  for (std::size_t index = 0; index < columns.size(); ++index) {
    if (maximums[index].is_none()) continue;
    conditions.push_back(fmt::format("{} <= {}", columns[index].sql(),
                                     columns[index].literal(maximums[index], plan.dialect, *connection)));
  }
  if (!ties.bound.empty()) conditions.push_back(ties.bound);
  conditions = or_else(conditions, ties.late);
  plan.condition = joined(conditions, " AND ");
  if (cuts_by_values && (conditions.empty() || !trim(own_condition).empty())) {
    plan.last_condition = fmt::format("{} <= {}", plan.partition_column,
                                      row.back().is_null() ? "null" : std::to_string(whole_number(row.back())));
  }

  if (plan.page_size == 0) {
    plan.count = 1;
  } else if (cuts_by_values) {
    cut_by_values(row[row.size() - 2], row.back(), plan);
  } else if (const auto rows = static_cast<std::uint64_t>(whole_number(row.back())); rows > 0) {
    plan.count = ((rows - 1) / plan.page_size) + 1;
    make_order_total(from_clause(plan, conditions), rows, *connection, plan, step);
  }

  for (std::size_t index = 0; index < columns.size(); ++index) {
    store_max_value(maximums[index], state_name, columns[index].name(), step.state());
  }
  if (late_rows) late_rows->store(step.state());
  const bool has_new_rows = plan.page_size == 0 ? !row.front().is_null() : plan.count > 0;
  return {std::move(plan), has_new_rows};
}

}  // namespace sluice::sql_module
