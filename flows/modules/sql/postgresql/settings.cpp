#include <memory>
#include <utility>

#include <libpq-fe.h>

#include <sluice/flows/modules/sql/client/url_parameters.hpp>
#include <sluice/flows/modules/sql/postgresql/settings.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sql_module::postgresql {
namespace {

constexpr std::uint16_t default_port = 5432;

/// These tune the Java driver, or ask for what is always done here.
constexpr std::string_view without_effect =
    "adaptiveFetch adaptiveFetchMaximum adaptiveFetchMinimum allowEncodingChanges assumeMinServerVersion autosave "
    "binaryTransfer binaryTransferDisable binaryTransferEnable cancelSignalTimeout charSet classLoaderStrategy "
    "cleanupSavepoints compatible connectExecutor connectExecutorArg databaseMetadataCacheFields "
    "databaseMetadataCacheFieldsMiB defaultRowFetchSize disableColumnSanitiser escapeSyntaxCallMode flushCacheOnDdl "
    "groupStartupParameters gsslib gssResponseTimeout gssUseDefaultCreds hostRecheckSeconds jaasApplicationName "
    "jaasLogin loggerFile loggerLevel logLevel logUnclosedConnections maxResultBuffer maxSendBufferSize "
    "pemKeyAlgorithm preferQueryMode preparedStatementCacheQueries preparedStatementCacheSizeMiB prepareThreshold "
    "protocolVersion quoteReturningIdentifiers receiveBufferSize reWriteBatchedInserts reWriteBatchedInsertsSize "
    "scramMaxIterations sendBufferSize socketFactoryArg sslfactoryarg sslResponseTimeout sspiServiceClass "
    "tcpKeepAlive tcpNoDelay unknownLength useSpnego xmlFactoryFactory";

void refuse_unsupported(UrlParameters& parameters) {
  parameters.refuse("authenticationPluginClassName", "it names a Java class; set the pool's Password");
  parameters.refuse("socketFactory", "it names a Java class; connect directly, or through a local proxy");
  parameters.refuse("sslhostnameverifier", "it names a Java class; use sslmode=verify-full or verify-ca");
  parameters.refuse("sslpasswordcallback", "it names a Java class; set sslpassword");
  parameters.refuse("localSocketAddress", "libpq cannot choose its own address; remove it");
  parameters.refuse("replication", "a replication connection cannot run these statements; remove it");
  parameters.refuse("service host port PGHOST PGPORT", "write jdbc:postgresql://HOST:PORT/DATABASE");
}

/// The first of `words` is the default.
std::string_view take_word(UrlParameters& parameters, std::string_view name, const Names& words) {
  const std::string given = parameters.take(name).value_or(std::string(words.front()));
  for (const std::string_view word : words) {
    if (equals_ignoring_case(given, word)) return word;
  }
  throw Error("the URL's parameter {} cannot be {}; {}", name, quote(given), suggest(given, words));
}

Duration take_seconds(UrlParameters& parameters, std::string_view name) {
  return std::chrono::seconds(parameters.take_number(name).value_or(0));
}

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

void parse_tls(UrlParameters& parameters, Settings& settings, std::vector<std::string>& warnings) {
  using enum TlsPaths::Trust;
  const bool asks_for_tls = parameters.take_flag("ssl").value_or(false);
  std::string_view mode = take_word(parameters, "sslmode",
                                    {asks_for_tls ? "verify-full" : "prefer", "disable", "allow",
                                     asks_for_tls ? "prefer" : "verify-full", "require", "verify-ca"});
  TlsPaths paths{.authorities = parameters.take("sslrootcert").value_or(""),
                 .certificate = parameters.take("sslcert"),
                 .key = parameters.take("sslkey"),
                 .key_password = parameters.take("sslpassword").value_or("")};
  const std::string factory = parameters.take("sslfactory").value_or("org.postgresql.ssl.LibPQFactory");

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

std::vector<std::string> parse_roles(UrlParameters& parameters) {
  const std::string_view type =
      take_word(parameters, "targetServerType",
                {"any", "primary", "master", "secondary", "slave", "preferPrimary", "preferSecondary", "preferSlave"});
  if (type == "any") return {"any"};
  const bool wants_primary = type == "primary" || type == "master" || type == "preferPrimary";
  std::vector<std::string> roles{wants_primary ? "read-write" : "read-only"};
  if (type.starts_with("prefer")) roles.emplace_back("any");
  return roles;
}

}  // namespace

Settings Settings::parse(const DriverSettings& given, std::vector<std::string>& warnings) {
  UrlParameters parameters(given.url.parameters);
  refuse_unsupported(parameters);
  parameters.take(without_effect);

  Settings settings;
  settings.hosts = given.url.hosts;
  if (settings.hosts.empty()) settings.hosts.emplace_back();
  for (JdbcUrl::Host& host : settings.hosts) {
    if (host.name.empty()) host.name = "localhost";
    if (!host.port) host.port = default_port;
  }
  settings.shuffles_hosts = parameters.take_flag("loadBalanceHosts").value_or(false);
  settings.wanted_roles = parse_roles(parameters);

  // As in pgjdbc, the URL's own user and password come before those that are given beside it.
  Options& options = settings.options;
  options["user"] = parameters.take("user").value_or(given.user);
  options["password"] = parameters.take("password").value_or(given.password);
  options["dbname"] = parameters.take("dbname PGDBNAME").value_or(given.url.database);
  options["application_name"] = parameters.take("ApplicationName").value_or("Sluice");
  options["channel_binding"] = take_word(parameters, "channelBinding", {"prefer", "disable", "require"});
  options["sslnegotiation"] = take_word(parameters, "sslNegotiation", {"postgres", "direct"});
  options["require_auth"] = parameters.take("requireAuth").value_or("");
  options["krbsrvname"] = parameters.take("kerberosServerName").value_or("postgres");
  const std::string_view gss = take_word(parameters, "gssEncMode", {"allow", "disable", "prefer", "require"});
  options["gssencmode"] = gss == "allow" ? "disable" : gss;
  parse_tls(parameters, settings, warnings);

  std::string& server_options = options["options"];
  server_options = parameters.take("options").value_or("");
  if (const auto schema = parameters.take("currentSchema")) server_options += server_option("search_path", *schema);
  const std::string_view read_only_mode = take_word(parameters, "readOnlyMode", {"transaction", "always", "ignore"});
  settings.begins_read_only = parameters.take_flag("readOnly").value_or(false) && read_only_mode != "ignore";
  if (settings.begins_read_only && read_only_mode == "always") {
    server_options += server_option("default_transaction_read_only", "on");
  }
  complete(options);

  if (const Duration timeout = take_seconds(parameters, "connectTimeout"); timeout > Duration::zero()) {
    settings.connect_timeout = timeout;
  }
  settings.login_timeout = take_seconds(parameters, "loginTimeout");
  settings.socket_timeout = take_seconds(parameters, "socketTimeout");
  settings.query_timeout = take_seconds(parameters, "queryTimeout");
  settings.sends_strings_untyped = take_word(parameters, "stringtype", {"varchar", "unspecified"}) == "unspecified";
  settings.hides_unprivileged_tables = parameters.take_flag("hideUnprivilegedObjects").value_or(false);
  settings.shows_error_detail = parameters.take_flag("logServerErrorDetail").value_or(true);
  parameters.warn_of_rest(warnings);
  return settings;
}

}  // namespace sluice::sql_module::postgresql
