#include <fmt/format.h>

#include <sluice/flows/modules/sql/read/page_plan.hpp>
#include <sluice/flows/sdk/encoding.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sql_module {
namespace {

/// The end of the last range of values may lie beyond what 64 bits hold.
using Offset = __int128_t;

/// `rest` is the statement from FROM to the end of the condition.
std::string rows_query(const PagePlan& plan, std::string_view columns, std::string_view rest, Offset offset) {
  const std::string order = plan.order.empty() ? "" : " ORDER BY " + plan.order;
  const std::string all = fmt::format("SELECT {}{}{}", columns, rest, order);
  const std::uint64_t limit = plan.page_size;
  switch (plan.dialect) {
    case DatabaseType::oracle:
      return fmt::format("SELECT {} FROM (SELECT a.*, ROWNUM rnum FROM ({}) a WHERE ROWNUM <= {}) WHERE rnum > {}",
                         columns, all, offset + limit, offset);
    case DatabaseType::oracle_12:
      return fmt::format("{}{} FETCH NEXT {} ROWS ONLY", all, offset > 0 ? fmt::format(" OFFSET {} ROWS", offset) : "",
                         limit);
    case DatabaseType::sql_server_2008:
      return fmt::format(
          "SELECT * FROM (SELECT TOP {0} {1}, ROW_NUMBER() OVER(ORDER BY {2} asc) rnum{3}{4}) A WHERE rnum > {5} AND "
          "rnum <= {0}",
          offset + limit, columns, plan.order, rest, order, offset);
    case DatabaseType::sql_server_2012:
      return fmt::format("{} OFFSET {} ROWS FETCH NEXT {} ROWS ONLY", all, offset, limit);
    default:
      return fmt::format("{} LIMIT {}{}", all, limit, offset > 0 ? fmt::format(" OFFSET {}", offset) : "");
  }
}

}  // namespace

PagePlan PagePlan::decode(std::string_view bytes) {
  Decoder in(bytes);
  const auto text = [&] { return std::string(in.text()); };
  return {.dialect = static_cast<DatabaseType>(in.number()),
          .table = text(),
          .columns = text(),
          .max_value_columns = text(),
          .condition = text(),
          .order = text(),
          .partition_column = text(),
          .last_condition = text(),
          .page_size = in.number(),
          .first_value = in.integer(),
          .count = in.number(),
          .sends_empty = in.flag(),
          .id = in.uuid(),
          .next_index = in.number()};
}

std::string PagePlan::encode() const {
  Encoder out;
  out.number(static_cast<std::uint64_t>(dialect)).text(table).text(columns).text(max_value_columns).text(condition);
  out.text(order).text(partition_column).text(last_condition).number(page_size).integer(first_value).number(count);
  return out.flag(sends_empty).uuid(id).number(next_index).take();
}

std::string PagePlan::page(std::uint64_t index, FlowFile& flowfile) const {
  const bool is_open_ended = index + 1 == count && !last_condition.empty();
  std::string where = condition;
  if (is_open_ended) where += (where.empty() ? "" : " AND ") + last_condition;
  if (where.empty()) where = "1=1";

  flowfile.set("generatetablefetch.tableName", table);
  if (!columns.empty()) flowfile.set("generatetablefetch.columnNames", columns);
  if (!max_value_columns.empty()) flowfile.set("generatetablefetch.maxColumnNames", max_value_columns);
  flowfile.set("generatetablefetch.whereClause", where);
  Uuid::Text id_text;
  flowfile.set("fragment.identifier", id.text(id_text));
  flowfile.set("fragment.index", DecimalText(index).view());
  flowfile.set("fragment.count", DecimalText(count).view());
  if (count == 0) return {};

  const std::string_view selected = columns.empty() || trim(columns) == "*" ? std::string_view("*") : columns;
  const std::string rest = fmt::format(" FROM {} WHERE {}", table, where);
  if (page_size == 0) return fmt::format("SELECT {}{}", selected, rest);

  const Offset offset = (Offset{index} * page_size) + first_value;
  flowfile.set("generatetablefetch.offset", fmt::format("{}", offset));
  if (!is_open_ended) flowfile.set("generatetablefetch.limit", DecimalText(page_size).view());
  if (partition_column.empty()) return rows_query(*this, selected, rest, offset);
  return fmt::format("SELECT {}{} AND {} >= {}{}", selected, rest, partition_column, offset,
                     is_open_ended ? "" : fmt::format(" AND {} < {}", partition_column, offset + page_size));
}

}  // namespace sluice::sql_module
