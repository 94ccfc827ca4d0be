#pragma once

// What QueryDatabaseTable and GenerateTableFetch have in common in their specs.

#include <map>
#include <string>
#include <vector>

#include <sluice/flows/sdk/setup.hpp>

namespace sluice::sql_module {

namespace fetch_property {
inline constexpr auto table_name = "Table Name";
inline constexpr auto columns = "Columns to Return";
inline constexpr auto condition = "Additional WHERE clause";
inline constexpr auto max_value_columns = "Maximum-value Columns";
inline constexpr auto max_wait_time = "Max Wait Time";
}  // namespace fetch_property

/// How long a source that has found nothing waits, at least, before it asks again.
inline constexpr Duration idle_delay = std::chrono::seconds(1);

/// For the end of Spec::details.
inline constexpr auto how_to_start_over =
    "**To start over**, let the queues after it empty, and give the processor a name that it has not had before. What "
    "it has read is kept under its name, and is not reset by another pool or another condition.";

/// For Spec::primary_only_when: no property has the empty name, so this always holds. State is then kept for the whole
/// cluster.
inline PropertyValue always_primary_only() { return {}; }

/// A spec with the pool, `Database Type`, the properties above, `initial.maxvalue.*` and NiFi's keys for them.
Spec fetch_spec(Expressions expressions, std::string max_value_summary);

/// The `initial.maxvalue.*` properties, by plain_column_name(). Refuses any other dynamic property.
std::map<std::string, Expression> read_initial_max_values(Setup& setup);

}  // namespace sluice::sql_module
