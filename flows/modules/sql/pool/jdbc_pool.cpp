#include <algorithm>
#include <array>
#include <atomic>
#include <utility>

#include <sluice/flows/modules/sql/pool/jdbc_pool.hpp>
#include <sluice/flows/modules/sql/sqlite/sqlite_driver.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sql_module {
namespace {

namespace property = pool_property;

constexpr std::string_view sensitive_prefix = "SENSITIVE.";

/// NiFi's properties that need Java. As dynamic properties they would go to the driver, and have no effect.
constexpr auto unsupported_keys = std::to_array<std::string_view>(
    {"Kerberos User Service", "Kerberos Credentials Service", "Kerberos Principal", "Kerberos Password",
     "kerberos-user-service", "kerberos-credentials-service", "kerberos-principal", "kerberos-password",
     "hikaricp-kerberos-user-service", "Database Password Provider"});

std::unique_ptr<Driver> make_driver(const DriverSettings& settings, std::vector<std::string>& warnings) {
  const std::string& kind = settings.url.kind;
  const std::string_view family = std::string_view(kind).substr(0, kind.find(':'));
  if (kind == "postgresql") return make_postgresql_driver(settings, warnings);
  if (family == "mysql" || family == "mariadb") return make_mariadb_driver(settings, warnings);
  if (kind == "sqlite") return make_sqlite_driver(settings, warnings);
  if (kind == "sqlserver" || kind == "jtds:sqlserver" || kind == "oracle" || kind == "db2" || kind == "odbc") {
    return make_odbc_driver(settings, warnings);
  }
  if (family == "h2" || family == "derby" || family == "hsqldb") {
    throw Error("a jdbc:{}: database can be reached only from Java; for one in a local file, use jdbc:sqlite:FILE",
                family);
  }
  throw Error(
      "there is no driver for jdbc:{}: URLs; install the database's ODBC driver, and write jdbc:odbc: followed by its "
      "connection string",
      kind);
}

DriverSettings read_driver_settings(Setup& setup) {
  DriverSettings settings{JdbcUrl::parse(setup.text(property::url)), setup.text(property::user),
                          setup.text(property::password)};
  // As with JDBC, what the URL says wins.
  std::vector<std::pair<std::string, std::string>> added;
  for (const std::string& name : setup.dynamic_names()) {
    if (std::ranges::count(unsupported_keys, name) > 0) {
      setup.refuse(name, fmt::format("it is not supported; log in with {} and {}", property::user, property::password));
    } else {
      added.emplace_back(name.substr(name.starts_with(sensitive_prefix) ? sensitive_prefix.size() : 0),
                         setup.text(name));
    }
  }
  settings.url.parameters.insert(settings.url.parameters.begin(), added.begin(), added.end());
  return settings;
}

class JdbcPool final : public ConnectionPool {
 public:
  JdbcPool(Setup& setup, PoolSettings settings) : settings_(std::move(settings)) {
    std::vector<std::string> warnings;
    try {
      const DriverSettings driver = read_driver_settings(setup);
      url_ = driver.url;
      database_ = std::make_shared<PooledDatabase>(make_driver(driver, warnings), url_.public_text(), settings_);
    } catch (const Error& error) {
      setup.refuse(property::url, error.what());
    }
    for (std::string& warning : warnings) setup.warn(property::url, std::move(warning));
  }

  const Database& database(std::string_view /*name*/) const override { return *database_; }
  void stop() override { database_->close(); }
  std::string trouble() const override { return database_->trouble(); }

  bool confine_to(const TestDirectory& directory) override {
    std::unique_ptr<Driver> driver = make_confined_sqlite_driver(url_, directory);
    const bool needs_stand_in = driver == nullptr;
    if (needs_stand_in) {
      static std::atomic<std::uint64_t> count = 0;
      // The name is hidden, so that a processor that takes the directory's files leaves it alone.
      url_ = {.kind = "sqlite", .database = directory.path() / fmt::format(".database-{}.sqlite", ++count)};
      driver = make_confined_sqlite_driver(url_, directory);
      settings_.validation_query.clear();  // it is in the other database's dialect
    }
    database_ = std::make_shared<PooledDatabase>(std::move(driver), url_.public_text(), settings_);
    return needs_stand_in;
  }

 private:
  PoolSettings settings_;
  JdbcUrl url_;
  std::shared_ptr<PooledDatabase> database_;
};

PropertySpec text_property(std::string name, std::string summary) {
  return {.name = std::move(name),
          .summary = std::move(summary),
          .expressions = Expressions::environment,
          .may_be_empty = true};
}

constexpr std::string_view shared_details = R"(The URL picks the driver, so no Java class or jar is needed.

| URL | Reached by |
|---|---|
| `jdbc:postgresql://HOST:PORT/DATABASE` | libpq |
| `jdbc:mysql://...`, `jdbc:mariadb://...` | libmariadb |
| `jdbc:sqlite:FILE`, `jdbc:sqlite::memory:` | SQLite. A database in memory is shared by the whole pool |
| `jdbc:sqlserver://...`, `jdbc:jtds:sqlserver://...`, `jdbc:oracle:thin:@...`, `jdbc:db2://...` | That database's ODBC driver |
| `jdbc:odbc:CONNECTION STRING` | Any ODBC driver |

A connection is opened when a processor first needs it, and replaced if the server has closed it. A transaction that a
processor leaves open is rolled back. Other state of a session, such as what `SET` has changed, stays for the next
processor. But a connection on which an ExecuteSQL has run pre- or post-queries is lent to no other processor.

While all connections are in use, a processor waits for one, and no flowfile fails. A query keeps its connection while
back pressure holds it. If all connections are held so for `Max Wait Time`, the pool opens one more than `Max Total
Connections`, so that the processors further on can make room.

In a flow test, an SQLite file in the test's directory takes the place of any other database.)";

}  // namespace

Spec complete_pool_spec(Spec own) {
  PropertySpec password = text_property(property::password, "The user's password.");
  password.is_secret = true;
  const std::vector<PropertySpec> shared = {
      {.name = property::url,
       .summary = "The JDBC URL of the database, with any parameters of its driver.",
       .required = true,
       .expressions = Expressions::environment,
       .may_hold_secret = true},
      text_property(property::driver_class, "Accepted, and not needed: the URL picks the driver."),
      text_property(property::driver_locations, "Accepted, and not needed: no jar is loaded."),
      text_property(property::user, "The user to log in as."),
      std::move(password),
      pool_time_property(property::max_wait,
                         "How long all connections may be held without being used, while a processor waits for one, "
                         "before the pool opens one more. It waits for at least 2 seconds. With `-1` it never does.",
                         "500 millis"),
      pool_time_property(property::lifetime, "The age at which a connection is replaced. With `-1` or 0 it never is.",
                         "-1")};
  own.properties.insert(own.properties.begin(), shared.begin(), shared.end());
  own.dynamic_properties = {.name = "A parameter of the driver, with or without `SENSITIVE.` before it",
                            .summary = "Its value, unless the URL gives one.",
                            .expressions = Expressions::environment,
                            .may_be_empty = true,
                            .is_secret = true};
  own.details = fmt::format("{}{}{}", shared_details, own.details.empty() ? "" : "\n\n", own.details);
  own.example = R"({"Database Connection URL": "jdbc:postgresql://db.example:5432/shop", "Database User": "loader"})";
  own.provides = ConnectionPool::kind;
  own.nifi.new_keys.push_back({"Database Driver Locations", property::driver_locations});
  own.nifi.companion_secrets.push_back({property::password, property::user});
  for (const std::string_view key : unsupported_keys) own.nifi.dropped_keys.push_back({std::string(key), ""});
  return own;
}

PropertySpec pool_count_property(std::string name, std::string summary, std::string default_value,
                                 std::int64_t minimum) {
  return {.name = std::move(name),
          .summary = std::move(summary),
          .type = PropertyType::integer,
          .default_value = std::move(default_value),
          .expressions = Expressions::environment,
          .minimum = minimum};
}

PropertySpec pool_validation_property(std::string name) {
  return text_property(std::move(name),
                       "A query that a connection must pass before it is lent, unless it has in the last half second. "
                       "A connection that the server has closed is noticed without one.");
}

PropertySpec pool_time_property(std::string name, std::string summary, std::string default_value) {
  return {.name = std::move(name),
          .summary = std::move(summary),
          .default_value = std::move(default_value),
          .expressions = Expressions::environment};
}

std::optional<Duration> pool_time(Setup& setup, std::string_view name) {
  const std::string text = setup.text(name);
  if (trim(text) == "-1") return std::nullopt;
  try {
    return trim(text) == "0" ? Duration::zero() : parse_duration(text);
  } catch (const Error& error) {
    setup.refuse(name, fmt::format("{}; or write -1 for no limit", error.what()));
    return std::nullopt;
  }
}

std::optional<Duration> positive_pool_time(Setup& setup, std::string_view name) {
  const std::optional<Duration> time = pool_time(setup, name);
  return time == Duration::zero() ? std::nullopt : time;
}

std::shared_ptr<Service> make_jdbc_pool(Setup& setup, PoolSettings settings) {
  return std::make_shared<JdbcPool>(setup, std::move(settings));
}

}  // namespace sluice::sql_module
