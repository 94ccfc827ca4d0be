#pragma once

// What DBCPConnectionPool and HikariCPConnectionPool share. They differ only in the properties that size the pool.

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/modules/sql/pool/pooled_database.hpp>
#include <sluice/flows/sdk/setup.hpp>

namespace sluice::sql_module {

namespace pool_property {
inline constexpr auto url = "Database Connection URL";
inline constexpr auto driver_class = "Database Driver Class Name";
inline constexpr auto driver_locations = "Database Driver Location(s)";
inline constexpr auto user = "Database User";
inline constexpr auto password = "Password";
inline constexpr auto max_wait = "Max Wait Time";
inline constexpr auto max_total = "Max Total Connections";
inline constexpr auto min_idle = "Minimum Idle Connections";
inline constexpr auto lifetime = "Max Connection Lifetime";
}  // namespace pool_property

/// Adds to a pool's spec the properties that say how to connect, with Max Wait Time and Max Connection Lifetime, and
/// all that goes with them. `own.details` comes last.
Spec complete_pool_spec(Spec own);

PropertySpec pool_count_property(std::string name, std::string summary, std::string default_value,
                                 std::int64_t minimum);
PropertySpec pool_validation_property(std::string name);

/// A property that takes a duration or `-1`, and its value, which is nothing for `-1`.
PropertySpec pool_time_property(std::string name, std::string summary, std::string default_value);
std::optional<Duration> pool_time(Setup& setup, std::string_view name);
/// The same, where zero means no limit too.
std::optional<Duration> positive_pool_time(Setup& setup, std::string_view name);

/// Picks the driver by the URL. It connects only when a connection is borrowed.
std::shared_ptr<Service> make_jdbc_pool(Setup& setup, PoolSettings settings);

}  // namespace sluice::sql_module
