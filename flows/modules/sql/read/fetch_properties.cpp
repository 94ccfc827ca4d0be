#include <algorithm>

#include <sluice/flows/modules/sql/pool/connection_pool.hpp>
#include <sluice/flows/modules/sql/read/fetch_properties.hpp>
#include <sluice/flows/modules/sql/read/max_value.hpp>
#include <sluice/flows/modules/sql/statement/database_type.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sql_module {

Spec fetch_spec(Expressions expressions, std::string max_value_summary) {
  using namespace fetch_property;
  return {
      .properties =
          {connection_pool_property(),
           database_type_property(),
           {.name = table_name, .summary = "The table, as SQL names it.", .required = true, .expressions = expressions},
           {.name = columns,
            .summary = "Columns with commas between them. Without it, all.",
            .expressions = expressions},
           {.name = condition, .summary = "A condition that the rows must meet too.", .expressions = expressions},
           {.name = max_value_columns, .summary = std::move(max_value_summary), .expressions = expressions},
           {.name = max_wait_time,
            .summary = "How long the database may take to answer. Zero is no limit.",
            .type = PropertyType::duration,
            .default_value = "0 seconds",
            .expressions = expressions}},
      .dynamic_properties =
          PropertySpec{.name = "initial.maxvalue.COLUMN",
                       .summary = "Until a maximum is stored for that column, only rows with a greater value are read. "
                                  "To take over from NiFi, give the value from its processor's state.",
                       .expressions = expressions,
                       .may_be_empty = true},
      .primary_only_when = always_primary_only(),
      .nifi = {.old_keys = {{"db-fetch-db-type", "Database Type"}, {"db-fetch-where-clause", condition}},
               .new_keys = {{"Additional WHERE Clause", condition}},
               .dropped_keys = {dialect_service_key()}},
  };
}

std::map<std::string, Expression> read_initial_max_values(Setup& setup) {
  constexpr std::string_view prefix = "initial.maxvalue.";
  const Expression listed = setup.expression(fetch_property::max_value_columns);
  const std::vector<std::string> columns = split_list(listed.constant().value_or(""));
  std::map<std::string, Expression> values;
  for (const std::string& name : setup.dynamic_names()) {
    if (!name.starts_with(prefix)) {
      setup.refuse(name,
                   fmt::format("{} has no such property; a dynamic one is named {}COLUMN", setup.spec().type, prefix));
      continue;
    }
    const std::string column = plain_column_name(name.substr(prefix.size()));
    if (listed.constant() && std::ranges::find(columns, column, plain_column_name) == columns.end()) {
      setup.warn(name, fmt::format("it has no effect, since {} is not in {}", quote(column),
                                   fetch_property::max_value_columns));
    }
    values[column] = setup.expression(name);
  }
  return values;
}

}  // namespace sluice::sql_module
