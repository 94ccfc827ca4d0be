#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include <libpq-fe.h>

#include <sluice/flows/modules/sql/postgresql/settings.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sql_module::postgresql {
namespace {

constexpr std::uint16_t default_port = 5432;

/// These tune the Java driver, or ask for what is always done here.
// clang-format off
constexpr auto without_effect = std::to_array<std::string_view>({
    "adaptiveFetch", "adaptiveFetchMaximum", "adaptiveFetchMinimum", "allowEncodingChanges", "assumeMinServerVersion",
    "autosave", "binaryTransfer", "binaryTransferDisable", "binaryTransferEnable", "cancelSignalTimeout", "charSet",
    "classLoaderStrategy", "cleanupSavepoints", "compatible", "connectExecutor", "connectExecutorArg",
    "databaseMetadataCacheFields", "databaseMetadataCacheFieldsMiB", "defaultRowFetchSize", "disableColumnSanitiser",
    "escapeSyntaxCallMode", "flushCacheOnDdl", "groupStartupParameters", "gsslib", "gssResponseTimeout",
    "gssUseDefaultCreds", "hostRecheckSeconds", "jaasApplicationName", "jaasLogin", "loggerFile", "loggerLevel",
    "logLevel", "logUnclosedConnections", "maxResultBuffer", "maxSendBufferSize", "pemKeyAlgorithm", "preferQueryMode",
    "preparedStatementCacheQueries", "preparedStatementCacheSizeMiB", "prepareThreshold", "protocolVersion",
    "quoteReturningIdentifiers", "receiveBufferSize", "reWriteBatchedInserts", "reWriteBatchedInsertsSize",
    "scramMaxIterations", "sendBufferSize", "socketFactoryArg", "sslfactoryarg", "sslResponseTimeout",
    "sspiServiceClass", "tcpKeepAlive", "tcpNoDelay", "unknownLength", "useSpnego", "xmlFactoryFactory"});
// clang-format on

constexpr auto unsupported = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"authenticationPluginClassName", "it names a Java class; set the pool's Password"},
    {"socketFactory", "it names a Java class; connect directly, or through a local proxy"},
    {"sslhostnameverifier", "it names a Java class; use sslmode=verify-full or verify-ca"},
    {"sslpasswordcallback", "it names a Java class; set sslpassword"},
    {"localSocketAddress", "libpq cannot choose its own address; remove it"},
    {"replication", "a replication connection cannot run these statements; remove it"},
    {"service", "service files are not read; put the host, port and database into the URL"},
    {"host", "put the host after the //"},
    {"PGHOST", "put the host after the //"},
    {"port", "put the port after the host"},
    {"PGPORT", "put the port after the host"},
});

/// Remembers which parameters were asked for.
class Parameters {
 public:
  explicit Parameters(const JdbcUrl& url) : url_(url) {}

  std::optional<std::string> find(std::string_view name) {
    known_.push_back(name);
    const std::optional<std::string_view> value = url_.find(name);
    return value ? std::optional<std::string>(*value) : std::nullopt;
  }

  /// One of `choices`, in their spelling. The first is the default.
  std::string_view choice(std::string_view name, const Names& choices) {
    const std::optional<std::string> value = find(name);
    if (!value) return choices.front();
    for (const std::string_view one : choices) {
      if (equals_ignoring_case(*value, one)) return one;
    }
    throw Error("the parameter {} cannot be {}; {}", name, quote(*value), suggest(*value, choices));
  }

  bool flag(std::string_view name) { return choice(name, {"false", "true"}) == "true"; }

  Duration seconds(std::string_view name) {
    const std::string text = find(name).value_or("0");
    try {
      return parse_duration(text + " sec");
    } catch (const Error&) {
      throw Error("the parameter {} must be a number of seconds, and not {}", name, quote(text));
    }
  }

  void warn_of_the_rest(std::vector<std::string>& warnings) {
    known_.insert(known_.end(), without_effect.begin(), without_effect.end());
    for (const auto& parameter : url_.parameters) {
      const auto is_same = [&](std::string_view known) { return equals_ignoring_case(known, parameter.first); };
      if (std::ranges::none_of(known_, is_same)) {
        warnings.push_back(fmt::format("PostgreSQL has no parameter {}, so it has no effect", quote(parameter.first)));
      }
    }
  }

 private:
  const JdbcUrl& url_;
  Names known_;
};

/// Every option of this libpq, with its built-in default if it has one.
std::map<std::string, std::optional<std::string>, std::less<>> library_options() {
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> all(PQconninfoParse("", nullptr), PQconninfoFree);
  if (!all) throw std::bad_alloc();
  std::map<std::string, std::optional<std::string>, std::less<>> defaults;
  for (const PQconninfoOption* option = all.get(); option->keyword != nullptr; ++option) {
    defaults[option->keyword] = option->compiled != nullptr ? std::optional(option->compiled) : std::nullopt;
  }
  return defaults;
}

/// libpq takes an option from the environment only if it is not given at all.
void complete(Options& options) {
  const auto defaults = library_options();
  if (!options["require_auth"].empty() && !defaults.contains("require_auth")) {
    throw Error("the parameter requireAuth needs libpq 16 or later; upgrade libpq, or use channelBinding=require");
  }
  options.insert({{"passfile", no_file},
                  {"client_encoding", "UTF8"},
                  {"keepalives", "1"},
                  {"keepalives_idle", "30"},
                  {"keepalives_interval", "10"},
                  {"keepalives_count", "6"},
                  {"tcp_user_timeout", "120000"},
                  {"sslcertmode", "allow"},
                  {"sslrootcert", no_file},
                  {"sslcert", no_file},
                  {"sslkey", no_file}});
  for (const char* keyword : {"replication", "requirepeer", "sslcrl", "sslcrldir", "ssl_max_protocol_version"}) {
    options.emplace(keyword, "");
  }
  for (const auto& [keyword, value] : defaults) {
    if (value) options.emplace(keyword, *value);
  }
  std::erase_if(options, [&](const auto& option) { return !defaults.contains(option.first); });
  for (const auto& [keyword, value] : options) {
    if (value.find('\0') != std::string::npos) throw Error("the connection's {} has a NUL character", keyword);
  }
}

void parse_tls(Parameters& parameters, Settings& settings, std::vector<std::string>& warnings) {
  using enum TlsPaths::Trust;
  const bool asks_for_tls = parameters.choice("ssl", {"false", "true", ""}) != "false";
  std::string_view mode =
      parameters.choice("sslmode", {asks_for_tls ? "verify-full" : "prefer", "disable", "allow",
                                    asks_for_tls ? "prefer" : "verify-full", "require", "verify-ca"});
  TlsPaths paths{.authorities = parameters.find("sslrootcert").value_or(""),
                 .certificate = parameters.find("sslcert"),
                 .key = parameters.find("sslkey"),
                 .key_password = parameters.find("sslpassword").value_or("")};
  const std::string factory = parameters.find("sslfactory").value_or("org.postgresql.ssl.LibPQFactory");

  if (mode == "disable") {
    settings.options["sslmode"] = mode;
    return;
  }
  if (factory == "org.postgresql.ssl.NonValidatingFactory") {
    if (mode.starts_with("verify")) mode = "require";
    warnings.emplace_back("with NonValidatingFactory the server's certificate is not checked; set sslrootcert instead");
  } else if (factory == "org.postgresql.ssl.DefaultJavaSSLFactory") {
    if (mode != "verify-full") mode = "verify-ca";
    paths.trust = paths.authorities.empty() ? system_only : file_only;
  } else if (factory != "org.postgresql.ssl.LibPQFactory" && factory != "org.postgresql.ssl.jdbc4.LibPQFactory") {
    throw Error("the sslfactory {} is a Java class; use sslmode, sslrootcert, sslcert and sslkey", quote(factory));
  } else if (mode == "verify-full") {
    paths.trust = file_or_system;
  } else if (mode == "verify-ca" || (mode == "require" && !paths.authorities.empty())) {
    paths.trust = file_only;  // anyone can get a certificate from the system's authorities, for a name of their own
  } else if (!paths.authorities.empty()) {
    warnings.push_back(fmt::format("sslrootcert has no effect with sslmode={}; set sslmode=verify-full", mode));
  }
  settings.options["sslmode"] = mode;
  settings.tls = std::move(paths);
}

/// For libpq's `options`, in which a space ends an argument.
std::string server_option(std::string_view name, std::string_view value) {
  std::string option = fmt::format(" -c {}=", name);
  for (const char c : value) {
    if (c == '\\' || static_cast<unsigned char>(c) <= ' ') option += '\\';
    option += c;
  }
  return option;
}

std::vector<std::string> parse_roles(Parameters& parameters) {
  const std::string_view type = parameters.choice(
      "targetServerType",
      {"any", "primary", "master", "secondary", "slave", "preferPrimary", "preferSecondary", "preferSlave"});
  if (type == "any") return {"any"};
  const bool wants_primary = type == "primary" || type == "master" || type == "preferPrimary";
  std::vector<std::string> roles{wants_primary ? "read-write" : "read-only"};
  if (type.starts_with("prefer")) roles.emplace_back("any");
  return roles;
}

}  // namespace

Settings Settings::parse(const DriverSettings& given, std::vector<std::string>& warnings) {
  Parameters parameters(given.url);
  for (const auto& [name, advice] : unsupported) {
    if (!parameters.find(name).value_or("").empty()) throw Error("the parameter {} is not supported: {}", name, advice);
  }

  Settings settings;
  settings.hosts = given.url.hosts;
  if (settings.hosts.empty()) settings.hosts.emplace_back();
  for (JdbcUrl::Host& host : settings.hosts) {
    if (host.name.empty()) host.name = "localhost";
    if (!host.port) host.port = default_port;
  }
  settings.shuffles_hosts = parameters.flag("loadBalanceHosts");
  settings.wanted_roles = parse_roles(parameters);

  // As in pgjdbc, the URL's own user and password come before those that are given beside it.
  Options& options = settings.options;
  options["user"] = parameters.find("user").value_or(given.user);
  options["password"] = parameters.find("password").value_or(given.password);
  options["dbname"] = parameters.find("dbname").value_or(parameters.find("PGDBNAME").value_or(given.url.database));
  options["application_name"] = parameters.find("ApplicationName").value_or("Sluice");
  options["channel_binding"] = parameters.choice("channelBinding", {"prefer", "disable", "require"});
  options["sslnegotiation"] = parameters.choice("sslNegotiation", {"postgres", "direct"});
  options["require_auth"] = parameters.find("requireAuth").value_or("");
  options["krbsrvname"] = parameters.find("kerberosServerName").value_or("postgres");
  const std::string_view gss = parameters.choice("gssEncMode", {"allow", "disable", "prefer", "require"});
  options["gssencmode"] = gss == "allow" ? "disable" : gss;
  parse_tls(parameters, settings, warnings);

  std::string& server_options = options["options"];
  server_options = parameters.find("options").value_or("");
  if (const auto schema = parameters.find("currentSchema")) server_options += server_option("search_path", *schema);
  const std::string_view read_only_mode = parameters.choice("readOnlyMode", {"transaction", "always", "ignore"});
  settings.begins_read_only = parameters.flag("readOnly") && read_only_mode != "ignore";
  if (settings.begins_read_only && read_only_mode == "always") {
    server_options += server_option("default_transaction_read_only", "on");
  }
  complete(options);

  if (const Duration timeout = parameters.seconds("connectTimeout"); timeout > Duration::zero()) {
    settings.connect_timeout = timeout;
  }
  settings.login_timeout = parameters.seconds("loginTimeout");
  settings.socket_timeout = parameters.seconds("socketTimeout");
  settings.query_timeout = parameters.seconds("queryTimeout");
  settings.sends_strings_untyped = parameters.choice("stringtype", {"varchar", "unspecified"}) == "unspecified";
  settings.hides_unprivileged_tables = parameters.flag("hideUnprivilegedObjects");
  settings.shows_error_detail = parameters.choice("logServerErrorDetail", {"true", "false"}) == "true";
  parameters.warn_of_the_rest(warnings);
  return settings;
}

}  // namespace sluice::sql_module::postgresql
