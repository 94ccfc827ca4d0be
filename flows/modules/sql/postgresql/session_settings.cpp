// The part of Session that keeps the server's settings as the driver needs them. They are set by statements, because
// PgBouncer turns away a connection that has them among its options.

#include <cstdlib>
#include <utility>

#include <fmt/format.h>

#include <sluice/flows/modules/sql/postgresql/session.hpp>
#include <sluice/flows/sdk/text.hpp>
#include <sluice/flows/sdk/time.hpp>

namespace sluice::sql_module::postgresql {
namespace {

/// Values are read by the first two, and SQL is scanned by the third.
constexpr const char* required_settings =
    "SET client_encoding = 'UTF8'; SET DateStyle = 'ISO'; SET standard_conforming_strings = on";

constexpr const char* durable_commits =
    "SELECT 'durable', pg_catalog.set_config('synchronous_commit', 'on', false) "
    "WHERE pg_catalog.current_setting('synchronous_commit') = 'off'";

std::optional<std::string_view> reported(const PGconn* connection, const char* name) {
  const char* const value = PQparameterStatus(connection, name);
  return value != nullptr ? std::optional<std::string_view>(value) : std::nullopt;
}

}  // namespace

Session::Session(Login login, const Settings& settings, const std::stop_token& stop)
    : login_(std::move(login)),
      settings_(settings),
      server_version_(PQserverVersion(connection())),
      is_alive_([this] { return answers(settings_, endpoint(), stop_token()); }) {
  const bool is_yugabyte = reported(connection(), "server_version").value_or("").find("-YB-") != std::string_view::npos;
  is_postgresql_ = server_version_ >= 100'000 && !is_yugabyte && !reported(connection(), "crdb_version");

  const CallLimits limits{stop, settings.connect_timeout};
  start_call(limits);
  try {
    set_up();
  } catch (const Stopped&) {
    throw;
  } catch (const Exception& problem) {
    throw ConnectionFailure("cannot set up the session with PostgreSQL: {}", problem.what());
  }
  limits_ = nullptr;
}

void Session::set_up() {
  const time::TimeZone& zone = time::TimeZone::local();
  const auto now = time::Instant::of_millis(epoch_millis(std::chrono::system_clock::now()));
  std::string zone_name = zone.name(time::TimeZone::NameStyle::id, now);
  std::erase_if(zone_name, [](char c) { return c == '\'' || c == '\\'; });

  const std::vector<std::string> statements{
      required_settings, "SET extra_float_digits = 3", "SET bytea_output = 'hex'",
      // So that the server frees the locks of a connection that was cut.
      "SET tcp_keepalives_idle = 60; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 6", durable_commits,
      "SELECT 'money', pg_catalog.scale('0'::money::numeric)",
      fmt::format("SET TimeZone = '{}'; SELECT 'offset', extract(timezone FROM pg_catalog.to_timestamp({}))::integer",
                  zone_name, now.seconds)};

  std::map<std::string, std::optional<std::int64_t>> facts;
  const auto try_to_run = [&](const std::string& sql) {
    try {
      for (const auto& row : send_and_collect(sql, {})) facts[row.at(0)] = parse_integer(row.at(1));
      return true;
    } catch (const Refusal&) {
      return false;
    }
  };
  // Another product may lack some of them, and any server may lack the zone.
  if (!try_to_run(fmt::format("{}", fmt::join(statements, "; ")))) {
    for (const std::string& statement : statements) try_to_run(statement);
  }
  if (const std::int32_t offset = zone.offset_at(now); facts["offset"] != offset) {
    try_to_run(fmt::format("SET TIME ZONE {}", offset / 3600.0));
  }
  money_scale_ = static_cast<std::size_t>(std::abs(facts["money"].value_or(2)));
  if (!has_required_settings()) send_and_collect(required_settings, {});
}

bool Session::has_required_settings() const {
  return reported(connection(), "client_encoding").value_or("UTF8") == "UTF8" &&
         reported(connection(), "DateStyle").value_or("ISO").starts_with("ISO") &&
         reported(connection(), "standard_conforming_strings").value_or("on") == "on";
}

void Session::start_command(ErrorPlaces places) {
  if (stop_token().stop_requested()) throw Stopped();
  finish_command();
  command_is_in_transaction_ = is_in_transaction();
  // A flow's own statement may have changed them.
  if (!has_required_settings() && !is_in_failed_transaction()) send_and_collect(required_settings, {});
  places_ = std::move(places);
}

}  // namespace sluice::sql_module::postgresql
