#include <algorithm>
#include <array>
#include <cctype>
#include <cstring>

#include <sluice/flows/modules/sql/odbc/connection_string.hpp>
#include <sluice/flows/modules/sql/odbc/link.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sql_module::odbc {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;

/// Parts of the names of drivers, or of their libraries.
constexpr auto family_marks = std::to_array<std::pair<std::string_view, DriverFamily>>({
    {"freetds", DriverFamily::freetds},
    {"tdsodbc", DriverFamily::freetds},
    {"for sql server", DriverFamily::microsoft},
    {"msodbcsql", DriverFamily::microsoft},
    {"psqlodbc", DriverFamily::postgresql},
    {"postgresql", DriverFamily::postgresql},
    {"mariadb", DriverFamily::mariadb},
    {"maodbc", DriverFamily::mariadb},
    {"mysql", DriverFamily::mysql},
    {"myodbc", DriverFamily::mysql},
    {"sqlite", DriverFamily::sqlite},
    {"sqora", DriverFamily::oracle},
    {"oracle", DriverFamily::oracle},
    {"db2", DriverFamily::db2},
});

DriverFamily family_by_marks(std::string_view text) {
  const std::string lower = ascii_lower_case(text);
  for (const auto& [mark, family] : family_marks) {
    if (lower.find(mark) != nowhere) return family;
  }
  return DriverFamily::other;
}

/// Calls `visit` with each name and description that SQLDrivers() or SQLDataSources() gives.
template <class List, class Visit>
void for_each_entry(List list, Visit visit) {
  const Handle environment = new_environment();
  std::array<SQLCHAR, 256> name{};
  std::array<SQLCHAR, 4096> details{};
  SQLSMALLINT name_size = 0;
  SQLSMALLINT details_size = 0;
  for (SQLUSMALLINT direction = SQL_FETCH_FIRST;; direction = SQL_FETCH_NEXT) {
    details.fill(0);
    const SQLRETURN status = list(environment.get(), direction, name.data(), name.size(), &name_size, details.data(),
                                  details.size(), &details_size);
    if (!SQL_SUCCEEDED(status)) return;
    visit(std::string_view(reinterpret_cast<const char*>(name.data())),
          std::string_view(reinterpret_cast<const char*>(details.data()), details.size()));
  }
}

std::string quoted_value(const std::string& key, std::string_view value, DriverFamily family) {
  // psqlODBC decodes `%` and `+` in a password that is not in braces, and keeps the braces of most other values.
  const bool is_decoded = family == DriverFamily::postgresql && value.find_first_of("%+") != nowhere &&
                          (equals_ignoring_case(key, "PWD") || equals_ignoring_case(key, "Password"));
  const bool is_plain = value.find_first_of(";{}") == nowhere && trim(value) == value && !is_decoded;
  // Some drivers know no braces, and some end them at the first `};`.
  const bool knows_doubling = family == DriverFamily::microsoft || family == DriverFamily::postgresql;
  const bool knows_braces = family != DriverFamily::oracle && family != DriverFamily::sqlite;
  if (value.find('\0') != nowhere || (!knows_doubling && value.find(knows_braces ? "};" : ";") != nowhere)) {
    throw Error("the value of {} has a semicolon or a null character that its ODBC driver would take for its end", key);
  }
  return is_plain || !knows_braces ? std::string(value) : in_quotes(value, '{', '}');
}

/// Removes the value from the start of `text`.
std::string take_value(std::string_view& text) {
  std::string value;
  if (!text.starts_with('{')) {
    value = text.substr(0, text.find(';'));
    text.remove_prefix(value.size());
    return value;
  }
  for (std::size_t at = 1; at < text.size(); ++at) {
    if (text.substr(at).starts_with("}}")) {
      ++at;
    } else if (text[at] == '}') {
      text.remove_prefix(at + 1);
      return value;
    }
    value += text[at];
  }
  throw Error("a { in the URL's connection string is not closed");
}

}  // namespace

std::vector<InstalledDriver> installed_drivers() {
  std::vector<InstalledDriver> drivers;
  for_each_entry(SQLDrivers, [&](std::string_view name, std::string_view attributes) {
    const DriverFamily family = family_by_marks(name);
    drivers.push_back({std::string(name), family != DriverFamily::other ? family : family_by_marks(attributes)});
  });
  std::ranges::sort(drivers, [](const InstalledDriver& a, const InstalledDriver& b) {
    return strverscmp(a.name.c_str(), b.name.c_str()) > 0;
  });
  return drivers;
}

DriverFamily family_of_driver(std::string_view driver) {
  for (const InstalledDriver& installed : installed_drivers()) {
    if (equals_ignoring_case(installed.name, driver)) return installed.family;
  }
  return family_by_marks(driver);
}

DriverFamily family_of_data_source(std::string_view name) {
  std::string driver;
  for_each_entry(SQLDataSources, [&](std::string_view source, std::string_view its_driver) {
    if (driver.empty() && equals_ignoring_case(source, name)) driver = its_driver.substr(0, its_driver.find('\0'));
  });
  return family_of_driver(driver);
}

ConnectionString ConnectionString::parse(std::string_view text) {
  ConnectionString parsed;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of("=;"), text.size());
    const std::string_view key = trim(text.substr(0, end));
    const bool has_value = text.substr(end).starts_with('=');
    text = trim(text.substr(std::min(end + 1, text.size())));
    if (has_value) {
      const std::string_view start = text;
      parsed.set(key, take_value(text));
      parsed.entries_.back().spelling = start.substr(0, start.size() - text.size());
    } else if (!key.empty() && parsed.entries_.empty()) {
      parsed.set("DSN", key);
    } else if (!key.empty()) {
      throw Error("the URL's connection string is not of the form KEY=VALUE;...; put a value with a ; in {braces}");
    }
  }
  return parsed;
}

std::optional<std::string> ConnectionString::find(std::string_view key) const {
  const auto found = std::ranges::find_if(entries_, [&](const Entry& it) { return equals_ignoring_case(it.key, key); });
  return found != entries_.end() ? std::optional(found->value) : std::nullopt;
}

void ConnectionString::set(std::string_view key, std::string_view value) {
  if (key.empty() || key.find_first_of(std::string_view("{};=\0", 5)) != nowhere) {
    throw Error("a key of the ODBC connection string is empty, or has one of {};=");
  }
  // Of a key that comes twice, some drivers take the first value and some the last.
  std::erase_if(entries_, [&](const Entry& it) { return equals_ignoring_case(it.key, key); });
  entries_.push_back({std::string(key), std::string(value), std::nullopt});
}

void ConnectionString::set_default(std::string_view key, std::string_view value) {
  if (!find(key)) set(key, value);
}

std::string ConnectionString::text(DriverFamily family) const {
  std::string text;
  for (const auto& [key, value, spelling] : entries_) {
    const std::string entry = fmt::format("{}={};", key, spelling ? *spelling : quoted_value(key, value, family));
    text.insert(equals_ignoring_case(key, "Driver") ? 0 : text.size(), entry);
  }
  return text;
}

}  // namespace sluice::sql_module::odbc
