#pragma once

// The columns of a result, with a reader for the text of each.

#include <vector>

#include <sluice/flows/modules/sql/postgresql/side_connection.hpp>
#include <sluice/flows/modules/sql/postgresql/types.hpp>
#include <sluice/flows/modules/sql/postgresql/values.hpp>

namespace sluice::sql_module::postgresql {

struct ResultColumns {
  ResultColumns() = default;

  /// A type that `types` does not know yet is looked up through `side`.
  ResultColumns(const PGresult& result, Session& session, TypeCatalog& types, SideConnection& side) {
    const TypeCatalog::Query query = [&](const std::string& sql) { return side.query(session, sql); };
    for (int index = 0; index < PQnfields(&result); ++index) {
      const Type type = types.find(PQftype(&result, index), query);
      columns.push_back(type.column(PQfname(&result, index), PQfmod(&result, index), session.money_scale()));
      readers.emplace_back(columns.back(), type.delimiter);
    }
  }

  std::vector<Column> columns;
  std::vector<ValueReader> readers;
};

}  // namespace sluice::sql_module::postgresql
