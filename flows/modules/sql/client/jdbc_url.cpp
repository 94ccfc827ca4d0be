#include <algorithm>
#include <array>
#include <cctype>
#include <limits>

#include <sluice/flows/modules/sql/client/jdbc_url.hpp>
#include <sluice/flows/sdk/errors.hpp>
#include <sluice/flows/sdk/http.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sql_module {
namespace {

constexpr auto npos = std::string_view::npos;
using Parameters = std::vector<std::pair<std::string, std::string>>;

/// The keys of an ODBC connection string that only say where the database is.
constexpr auto public_odbc_keys = std::to_array<std::string_view>(
    {"DSN", "Driver", "Server", "Servername", "Host", "Hostname", "Port", "Database", "DBQ"});

/// Removes and returns what precedes the first of `ends`.
std::string_view take_until(std::string_view& text, std::string_view ends) {
  const std::string_view taken = text.substr(0, text.find_first_of(ends));
  text.remove_prefix(taken.size());
  return taken;
}

bool take(std::string_view& text, std::string_view start) {
  if (!equals_ignoring_case(text.substr(0, start.size()), start)) return false;
  text.remove_prefix(start.size());
  return true;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  return lower;
}

bool is_word(std::string_view text) {
  return !text.empty() &&
         std::ranges::all_of(text, [](unsigned char c) { return std::isalnum(c) != 0 || c == '-' || c == '+'; });
}

[[noreturn]] void refuse_login() {
  throw Error("the URL's host or port is not valid; in a password before @, write / as %2F and ? as %3F");
}

/// The text follows an opening brace, and `}}` in it stands for `}`. Returns nothing if the brace is not closed.
std::optional<std::string> take_braced(std::string_view& text) {
  std::string value;
  while (true) {
    value += take_until(text, "}");
    if (!take(text, "}")) return std::nullopt;
    if (!take(text, "}")) return value;
    value += '}';
  }
}

/// Reads `KEY=VALUE;KEY={VALUE}`. Returns false where it is malformed.
bool read_settings(std::string_view text, Parameters& parameters) {
  for (; !text.empty(); take(text, ";")) {
    const std::string_view name = trim(take_until(text, "=;"));
    if (!take(text, "=")) {
      if (!name.empty()) return false;
      continue;
    }
    text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
    const bool is_braced = take(text, "{");
    const std::optional<std::string> value = is_braced ? take_braced(text) : std::string(trim(take_until(text, ";")));
    if (!value || !trim(take_until(text, ";")).empty()) return false;
    parameters.emplace_back(name, *value);
  }
  return true;
}

/// The drivers of MariaDB and SQLite take `%` and `+` as they are.
std::string decoded(std::string_view text, const JdbcUrl& url) {
  return url.kind.starts_with("mariadb") || url.kind == "sqlite" ? std::string(text) : http::form_bytes(text);
}

/// `rest` is empty, or starts with the sign that ends the database's name.
void read_parameters(std::string_view rest, JdbcUrl& url) {
  if (take(rest, "?")) {
    http::for_each_pair(rest, '&', [&](std::string_view name, std::string_view value) {
      if (name.find('@') != npos) refuse_login();
      url.parameters.emplace_back(decoded(name, url), decoded(value, url));
    });
  } else if (!rest.empty() && !read_settings(rest.substr(1), url.parameters)) {
    throw Error("the URL's settings are not all of the form ;NAME=VALUE; put a value that has a ; in {braces}");
  }
}

std::uint16_t port_of(std::string_view text) {
  const std::optional<std::int64_t> port = parse_integer(trim(text));
  if (!port || *port < 1 || *port > std::numeric_limits<std::uint16_t>::max()) refuse_login();
  return static_cast<std::uint16_t>(*port);
}

/// MySQL's `(host=a,port=1)` and `address=(host=a)(port=1)`.
JdbcUrl::Host take_described_host(std::string_view& text, JdbcUrl& url) {
  JdbcUrl::Host host;
  while (take(text, "(")) {
    http::for_each_pair(take_until(text, ")"), ',', [&](std::string_view name, std::string_view value) {
      if (equals_ignoring_case(trim(name), "host")) {
        host.name = trim(value);
      } else if (equals_ignoring_case(trim(name), "port")) {
        host.port = port_of(value);
      } else {
        url.parameters.emplace_back(trim(name), decoded(trim(value), url));
      }
    });
    if (!take(text, ")")) throw Error("a ( among the URL's hosts is not closed");
  }
  return host;
}

JdbcUrl::Host take_host(std::string_view& text, JdbcUrl& url) {
  if (take(text, "address=") || text.starts_with('(')) return take_described_host(text, url);
  JdbcUrl::Host host;
  const bool is_bracketed = take(text, "[");
  host.name = trim(take_until(text, is_bracketed ? "]" : ":,\\"));
  if (is_bracketed && !take(text, "]")) throw Error("the [ before the URL's IPv6 address is not closed");
  if (take(text, "\\")) url.parameters.emplace_back("instanceName", take_until(text, ":,"));
  if (take(text, ":")) host.port = port_of(take_until(text, ","));
  return host;
}

/// `rest` follows the `//`.
void read_server(std::string_view rest, JdbcUrl& url) {
  // Where settings follow a semicolon, an @ in them does not end a login.
  const bool has_query =
      url.kind.starts_with("postgresql") || url.kind.starts_with("mysql") || url.kind.starts_with("mariadb");
  const std::size_t at = rest.substr(0, rest.find_first_of(has_query ? "/?" : "/?;")).rfind('@');
  if (at != npos && !rest.starts_with('(') && !rest.starts_with("address=")) {
    std::string_view login = rest.substr(0, at);
    url.parameters.emplace_back("user", http::percent_decoded(take_until(login, ":")));
    if (take(login, ":")) url.parameters.emplace_back("password", http::percent_decoded(login));
    rest.remove_prefix(at + 1);
  }
  for (std::string_view hosts = take_until(rest, "/?;"); !hosts.empty();) {
    url.hosts.push_back(take_host(hosts, url));
    if (url.hosts.back().name.find_first_of("=@") != npos || (!hosts.empty() && !take(hosts, ","))) refuse_login();
  }
  if (take(rest, "/")) {
    const std::string_view path = take_until(rest, url.kind == "db2" ? "?;:" : "?;");
    if (path.find('@') != npos) throw Error("the URL has an @ after a /; write %40 in a name, and %2F in a password");
    url.database = http::percent_decoded(path);
  }
  read_parameters(rest, url);
}

std::string public_odbc_text(std::string_view text) {
  std::string shown;
  if (const std::string_view first = text.substr(0, text.find(';')); first.find('=') == npos) {
    shown = first;  // a data source's name
    text.remove_prefix(first.size());
  }
  Parameters settings;
  read_settings(text, settings);
  for (const auto& setting : settings) {
    const auto is_it = [&](std::string_view key) { return equals_ignoring_case(key, setting.first); };
    if (std::ranges::any_of(public_odbc_keys, is_it) && setting.second.find_first_of("=@") == npos) {
      shown += fmt::format("{}{}={}", shown.empty() ? "" : ";", setting.first, setting.second);
    }
  }
  return shown;
}

/// `thin:@host:1521/service` for `thin:user/password@host:1521/service?name=value`.
std::string public_oracle_text(std::string_view text) {
  std::string shown = std::string(take_until(text, ":/@")) + ':';
  if (!take(text, ":")) return {};
  take_until(text, "\"@");
  if (take(text, "\"")) take_until(text, "\"");
  take_until(text, "@");
  const std::string_view address = take_until(text, "?;");
  // With a further @, the ? or ; may be within the password.
  if (address.empty() || text.find('@') != npos || lower_case(address).find("password") != npos) return shown;
  return shown.append(address.substr(address.rfind('@')));
}

}  // namespace

JdbcUrl JdbcUrl::parse(std::string_view text) {
  text = trim(text);
  JdbcUrl url;
  if (take(text, "jdbc:")) url.kind = lower_case(take_until(text, ":"));
  if (!is_word(url.kind) || !take(text, ":")) {
    throw Error("it is not a JDBC URL, such as jdbc:postgresql://HOST:5432/DATABASE or jdbc:sqlite:FILE");
  }
  if (url.kind == "odbc" || url.kind == "oracle") {
    url.database = text;
    return url;
  }
  if (url.kind != "sqlite") {
    std::string_view rest = text;
    std::string kind = url.kind;
    while (is_word(rest.substr(0, rest.find(':'))) && rest.find(':') != npos) {
      kind += ':' + lower_case(take_until(rest, ":"));
      take(rest, ":");
    }
    if (take(rest, "//")) {
      url.kind = std::move(kind);
      read_server(rest, url);
      return url;
    }
  }
  url.database = take_until(text, url.kind == "sqlite" ? "?" : "?;");
  if (url.kind == "postgresql" && url.database.starts_with('/')) url.database.erase(0, 1);
  read_parameters(text, url);
  return url;
}

std::optional<std::string_view> JdbcUrl::find(std::string_view name) const {
  const auto last = std::find_if(parameters.rbegin(), parameters.rend(),
                                 [&](const auto& parameter) { return equals_ignoring_case(parameter.first, name); });
  return last == parameters.rend() ? std::nullopt : std::optional<std::string_view>(last->second);
}

std::string JdbcUrl::public_text() const {
  std::string text = fmt::format("jdbc:{}:", kind);
  if (kind == "odbc") return text + public_odbc_text(database);
  if (kind == "oracle") return text + public_oracle_text(database);
  if (kind == "sqlite") return text + database;
  if (hosts.empty() && kind != "sqlserver") return text + database.substr(database.rfind('@') + 1);
  text += "//";
  for (const Host& host : hosts) {
    if (&host != &hosts.front()) text += ',';
    text += host.name.find(':') == npos ? host.name : '[' + host.name + ']';
    if (const auto instance = find("instanceName")) text.append("\\").append(*instance);
    if (host.port) text += fmt::format(":{}", *host.port);
  }
  if (!database.empty()) text += '/' + database;
  // SQL Server has these as settings.
  for (const char* const name : {"serverName", "databaseName"}) {
    if (const auto value = kind == "sqlserver" ? find(name) : std::nullopt) text += fmt::format(";{}={}", name, *value);
  }
  return text;
}

}  // namespace sluice::sql_module
