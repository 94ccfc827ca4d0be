#pragma once

// Asks the database what is new in a table, and cuts that into a PagePlan.

#include <map>
#include <memory>
#include <string>
#include <vector>

#include <sluice/flows/modules/sql/pool/connection_pool.hpp>
#include <sluice/flows/modules/sql/read/page_plan.hpp>
#include <sluice/flows/modules/sql/statement/statement_template.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice::sql_module {

namespace page_property {
inline constexpr auto partition_size = "Partition Size";
inline constexpr auto partition_column = "Column for Value Partitioning";
inline constexpr auto sends_empty = "Output Empty FlowFile on Zero Results";
inline constexpr auto order = "Custom ORDER BY Column";
}  // namespace page_property

/// A property that names a table or columns. What the flow writes in it is SQL, and what an attribute gives is names.
class NamesProperty {
 public:
  explicit NamesProperty(Expression source);

  /// Empty if the property is unset or its value is blank. Throws Error.
  std::string sql(const FlowFile* flowfile, const Connection& connection) const;

 private:
  Expression source_;
  StatementTemplate template_;
};

class PagePlanner {
 public:
  explicit PagePlanner(Setup& setup);

  struct Planned {
    PagePlan plan;
    bool has_new_rows = false;
  };

  /// Stores the new maximums in the step's state, as the last thing that it does. `flowfile` is null in a source.
  /// Throws Error or Outage.
  Planned plan(const FlowFile* flowfile, Step& step) const;

  const std::string& transit_uri(const FlowFile* flowfile) const { return pool_->database_for(flowfile).transit_uri(); }

 private:
  std::shared_ptr<const ConnectionPool> pool_;
  DatabaseType database_type_;
  NamesProperty table_;
  NamesProperty columns_;
  NamesProperty max_value_columns_;
  NamesProperty partition_column_;
  NamesProperty order_;
  StatementTemplate condition_;
  Expression page_size_;
  Expression timeout_;
  std::map<std::string, Expression> initial_values_;
  bool sends_empty_;
};

}  // namespace sluice::sql_module
