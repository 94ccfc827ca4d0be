#pragma once

// What the system catalogs say of tables. connection.hpp has the contracts.

#include <optional>
#include <vector>

#include <sluice/flows/modules/sql/postgresql/types.hpp>

namespace sluice::sql_module::postgresql {

std::optional<TableDescription> read_table_description(Session& session, const TableName& table);
std::vector<ListedTable> read_table_list(Session& session, const TableFilter& filter);

}  // namespace sluice::sql_module::postgresql
