#include <algorithm>
#include <cstdlib>
#include <ctime>

#include <sluice/flows/modules/sql/mariadb/session_zone.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sql_module::mariadb {
namespace {

/// Zones are compared at an instant in each month of the last year, and in every fifth month back to 1970.
std::vector<time::Instant> sample_instants() {
  constexpr std::int64_t month_seconds = 2'629'746;
  std::vector<time::Instant> instants;
  const std::int64_t now = std::time(nullptr);
  for (std::int64_t months = 0; now - months * month_seconds > month_seconds; months += months < 12 ? 1 : 5) {
    instants.push_back({now - months * month_seconds});
  }
  return instants;
}

std::vector<std::string> offsets_of(const time::TimeZone& zone, const std::vector<time::Instant>& instants) {
  std::vector<std::string> offsets;
  offsets.reserve(instants.size());
  for (const time::Instant instant : instants) offsets.push_back(std::to_string(zone.offset_at(instant)));
  return offsets;
}

std::vector<std::string> offsets_of(Session& session, const std::vector<time::Instant>& instants) {
  std::string sql;
  for (const time::Instant instant : instants) {
    sql += fmt::format("{0} TIMESTAMPDIFF(SECOND, '1970-01-01', FROM_UNIXTIME({1})) - {1} AS s",
                       sql.empty() ? "SELECT" : ",", instant.seconds);
  }
  return session.ask(sql);
}

time::TimeZone find_server_zone(Session& session, const std::vector<time::Instant>& instants) {
  const std::vector<std::string> offsets = offsets_of(session, instants);
  for (const std::string& name : session.ask("SELECT @@time_zone, @@system_time_zone")) {
    const std::optional<time::TimeZone> zone = time::TimeZone::find(name);
    if (zone && offsets_of(*zone, instants) == offsets) return *zone;
  }
  if (offsets_of(time::TimeZone::local(), instants) == offsets) return time::TimeZone::local();
  throw ConnectionFailure("the server does not name its time zone; name it in the URL's connectionTimeZone");
}

bool try_set_zone(Session& session, std::string_view name) {
  if (name.find_first_of("'\\") != std::string_view::npos) return false;
  try {
    session.send(fmt::format("SET time_zone = '{}'", name));
    return true;
  } catch (const Refusal&) {
    return false;
  }
}

}  // namespace

SessionZone SessionZone::agree(Session& session) {
  const Options& options = session.options();
  const std::vector<time::Instant> instants = sample_instants();
  if (!options.zone) return {find_server_zone(session, instants), std::nullopt};

  const time::TimeZone& zone = *options.zone;
  const std::vector<std::string> offsets = offsets_of(zone, instants);
  if (!options.sets_session_zone || offsets_of(session, instants) == offsets ||
      try_set_zone(session, zone.name(time::TimeZone::NameStyle::id, instants.front()))) {
    return {zone, std::nullopt};
  }
  std::int32_t offset = zone.offset_at(instants.front());
  const int minutes = std::abs(offset) / 60;
  if (!try_set_zone(session, fmt::format("{}{:02}:{:02}", offset < 0 ? '-' : '+', minutes / 60, minutes % 60))) {
    offset = 0;  // MariaDB takes none beyond 13 hours
    session.send("SET time_zone = '+00:00'");
  }
  const bool is_exact = std::ranges::count(offsets, std::to_string(offset)) == std::ssize(offsets);
  return {zone, is_exact ? std::nullopt : std::optional(offset), zone.offset_at(instants.front())};
}

bool SessionZone::is_outdated() const {
  return fixed_offset && datetimes.offset_at({std::time(nullptr)}) != offset_at_start;
}

}  // namespace sluice::sql_module::mariadb
