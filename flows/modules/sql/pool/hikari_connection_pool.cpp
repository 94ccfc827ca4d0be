#include <chrono>

#include <sluice/flows/modules/sql/pool/jdbc_pool.hpp>

namespace sluice::sql_module {
namespace {

namespace property = pool_property;

constexpr auto validation_query = "Validation Query";
/// HikariCP's default, for which NiFi has no property.
constexpr Duration surplus_idle_time = std::chrono::minutes(10);

std::shared_ptr<Service> create(Setup& setup) {
  PoolLimits limits{.max_open = static_cast<std::size_t>(setup.integer(property::max_total)),
                    .min_idle = static_cast<std::size_t>(setup.integer(property::min_idle)),
                    .surplus_idle_time = surplus_idle_time,
                    .lifetime = positive_pool_time(setup, property::lifetime)};
  limits.closes_in_background = limits.lifetime || limits.min_idle < limits.max_open;
  return make_jdbc_pool(setup, {limits, positive_pool_time(setup, property::max_wait), setup.text(validation_query)});
}

}  // namespace

Spec hikari_connection_pool_spec() {
  return complete_pool_spec({
      .type = "HikariCPConnectionPool",
      .summary = "The same pool as DBCPConnectionPool, with the properties of NiFi's HikariCP service.",
      .details = "A `Max Wait Time` of 0 means the same as `-1`.",
      .properties = {pool_count_property(property::max_total, "How many connections may be open.", "10", 1),
                     pool_validation_property(validation_query),
                     pool_count_property(property::min_idle,
                                         "How many idle connections stay open. The others are closed after 10 "
                                         "minutes. None is opened before it is needed.",
                                         "10", 0)},
      .create_service = create,
      .nifi = {.old_keys = {{"hikaricp-connection-url", property::url},
                            {"hikaricp-driver-classname", property::driver_class},
                            {"hikaricp-driver-locations", property::driver_locations},
                            {"hikaricp-username", property::user},
                            {"hikaricp-password", property::password},
                            {"hikaricp-max-wait-time", property::max_wait},
                            {"hikaricp-max-total-conns", property::max_total},
                            {"hikaricp-validation-query", validation_query},
                            {"hikaricp-min-idle-conns", property::min_idle},
                            {"hikaricp-max-conn-lifetime", property::lifetime}}},
  });
}

}  // namespace sluice::sql_module
