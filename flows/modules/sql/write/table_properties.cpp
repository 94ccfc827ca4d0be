#include <sluice/flows/modules/sql/write/table_properties.hpp>

namespace sluice::sql_module {
namespace {

constexpr auto catalog_name = "Catalog Name";
constexpr auto schema_name = "Schema Name";
constexpr auto table_name = "Table Name";
constexpr auto quote_table = "Quote Table Identifiers";

}  // namespace

std::vector<PropertySpec> TableProperties::properties() {
  return {{.name = catalog_name,
           .summary = "The table's catalog, which on MySQL is its database. Without it, the connection's own.",
           .expressions = Expressions::flowfile},
          {.name = schema_name,
           .summary = "The table's schema. Without it, the connection's own.",
           .expressions = Expressions::flowfile},
          {.name = table_name,
           .summary = "The table, as `orders`, `sales.orders` or `\"Order Lines\"`. It is only ever taken as a name.",
           .required = true,
           .expressions = Expressions::flowfile},
          {quote_table,
           "Whether `Table Name` is one name with just this letter case, even if it has a dot. A table that exists is "
           "found either way, and may have any name.",
           PropertyType::boolean, "false"}};
}

TableProperties::TableProperties(const Setup& setup)
    : catalog_(setup.expression(catalog_name)),
      schema_(setup.expression(schema_name)),
      name_(setup.expression(table_name)),
      is_quoted_(setup.boolean(quote_table)) {}

void TableProperties::append_key(const FlowFile& flowfile, std::string& key) const {
  std::string buffer;
  for (const Expression* part : {&catalog_, &schema_, &name_}) {
    if (!part->constant()) (key += '\0') += part->text(flowfile, buffer);
  }
}

TableReference TableProperties::read(const FlowFile& flowfile, bool is_one_name) const {
  const std::string catalog = catalog_.text(flowfile);
  const std::string schema = schema_.text(flowfile);
  const std::string name = name_.text(flowfile);
  TableReference parsed = TableReference::parse(catalog, schema, name, is_quoted_);
  if (!is_one_name || name.find_first_of("\"`[") != std::string::npos) return parsed;
  TableReference whole = TableReference::parse(catalog, schema, "-", is_quoted_);
  whole.name.text = Identifier::parse(name).text;
  return whole;
}

std::optional<TableDescription> TableProperties::find(const FlowFile& flowfile, Connection& connection) const {
  const TableReference first = reference(flowfile);
  if (std::optional<TableDescription> table = first.find(connection)) return table;
  const TableReference second = read(flowfile, !is_quoted_);
  return second.table_name() == first.table_name() ? std::nullopt : second.find(connection);
}

TableDescription TableProperties::describe(const FlowFile& flowfile, Connection& connection) const {
  std::optional<TableDescription> table = find(flowfile, connection);
  if (!table) throw reference(flowfile).not_found();
  return *std::move(table);
}

}  // namespace sluice::sql_module
