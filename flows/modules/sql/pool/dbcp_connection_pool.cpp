#include <limits>

#include <sluice/flows/modules/sql/pool/jdbc_pool.hpp>

namespace sluice::sql_module {
namespace {

namespace property = pool_property;

constexpr auto validation_query = "Validation query";
constexpr auto max_idle = "Max Idle Connections";
constexpr auto eviction_period = "Time Between Eviction Runs";
constexpr auto idle_time = "Minimum Evictable Idle Time";
constexpr auto soft_idle_time = "Soft Minimum Evictable Idle Time";
constexpr std::int64_t any_number = std::numeric_limits<std::int64_t>::min();

std::size_t count_of(const Setup& setup, std::string_view name) {
  const std::int64_t count = setup.integer(name);
  return count < 0 ? PoolLimits::unlimited : static_cast<std::size_t>(count);
}

std::shared_ptr<Service> create(Setup& setup) {
  if (setup.integer(property::max_total) == 0) {
    setup.refuse(property::max_total, "with 0 no connection could be opened; write -1 for no limit");
  }
  return make_jdbc_pool(setup,
                        {.limits = {.max_open = count_of(setup, property::max_total),
                                    .max_idle = count_of(setup, max_idle),
                                    .min_idle = count_of(setup, property::min_idle),
                                    .idle_time = positive_pool_time(setup, idle_time),
                                    .surplus_idle_time = positive_pool_time(setup, soft_idle_time),
                                    .lifetime = positive_pool_time(setup, property::lifetime),
                                    .closes_in_background = positive_pool_time(setup, eviction_period).has_value()},
                         .stall_time = pool_time(setup, property::max_wait),
                         .validation_query = setup.text(validation_query)});
}

}  // namespace

Spec dbcp_connection_pool_spec() {
  return complete_pool_spec({
      .type = "DBCPConnectionPool",
      .summary = "Keeps connections to a SQL database, and lends them to processors.",
      .properties =
          {pool_count_property(property::max_total, "How many connections may be open. With `-1`, any number.", "8",
                               any_number),
           pool_validation_property(validation_query),
           pool_count_property(property::min_idle,
                               "How many idle connections `Soft Minimum Evictable Idle Time` leaves open. None is "
                               "opened before it is needed.",
                               "0", 0),
           pool_count_property(max_idle, "How many connections may stay open while idle. With `-1`, all.", "8",
                               any_number),
           pool_time_property(eviction_period,
                              "With any time above 0, an idle connection is closed as soon as it expires. With `-1`, "
                              "that happens when the pool is next used.",
                              "-1"),
           pool_time_property(idle_time, "After how long an idle connection expires. With `-1` it never does.",
                              "30 mins"),
           pool_time_property(soft_idle_time, "The same, while more than `Minimum Idle Connections` are idle.", "-1")},
      .create_service = create,
      .nifi = {.old_keys = {{"database-driver-locations", property::driver_locations},
                            {"Database Driver Jar Url", property::driver_locations},
                            {"Validation-query", validation_query},
                            {"dbcp-min-idle-conns", property::min_idle},
                            {"dbcp-max-idle-conns", max_idle},
                            {"dbcp-max-conn-lifetime", property::lifetime},
                            {"dbcp-time-between-eviction-runs", eviction_period},
                            {"dbcp-min-evictable-idle-time", idle_time},
                            {"dbcp-soft-min-evictable-idle-time", soft_idle_time}},
               .new_keys = {{"Validation Query", validation_query},
                            {"Maximum Idle Connections", max_idle},
                            {"Maximum Connection Lifetime", property::lifetime}},
               .dropped_keys = {{"Password Source", "PASSWORD"}}},
  });
}

}  // namespace sluice::sql_module
