#pragma once

// Finds the rows that come late for GenerateTableFetch: with the maximum value that an earlier run has made pages for.
//
// It never sees the rows. So it keeps how many had that value, and the greatest of their primary keys. A row with a
// greater key is late. If the count shows others, all rows with that value are read again.

#include <cstdint>
#include <optional>
#include <string>

#include <sluice/flows/modules/sql/read/max_value.hpp>
#include <sluice/flows/modules/sql/read/page_plan.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice::sql_module {

/// For one run.
class LateRows {
 public:
  /// `column` is the first maximum-value column, and `condition` the flow's own, or empty. All must outlive it.
  LateRows(const PagePlan& plan, const MaxValueColumn& column, std::string_view condition, Connection& connection);

  struct Conditions {
    std::string late;          ///< holds for the late rows. Empty if there are none
    std::string bound;         ///< leaves the rows that come late from now on to the next run. May be empty
    bool has_changed = false;  ///< more rows count as covered, so the rows must be counted after this
  };

  /// `maximum` is that of this run. `state_name` names the table in the state.
  Conditions find(const MaxValue& maximum, std::string_view state_name, Step& step);

  /// Notes that the rows which find() has seen are covered.
  void store(Table& state) const;

 private:
  /// The rows that share one value.
  struct Ties {
    MaxValue value;
    std::int64_t count = 0;
    std::optional<std::int64_t> greatest_key;
  };

  /// Also counts those whose key is at most `known_key`, or all if there is none.
  Ties measure(const MaxValue& value, std::optional<std::int64_t> known_key, std::int64_t& known_count) const;
  std::string having(const MaxValue& value) const;
  std::string late_condition(const Ties& covered, Step& step);

  const PagePlan& plan_;
  const MaxValueColumn& column_;
  std::string_view condition_;
  Connection& connection_;
  bool is_unique_ = false;
  std::string key_;  ///< SQL for the primary key, if that is one column of whole numbers

  std::string state_key_;
  std::optional<Ties> ties_;
};

}  // namespace sluice::sql_module
