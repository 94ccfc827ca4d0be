#include <algorithm>

#include <sluice/flows/modules/sql/client/sql_scanner.hpp>
#include <sluice/flows/modules/sql/client/url_parameters.hpp>
#include <sluice/flows/modules/sql/mariadb/options.hpp>
#include <sluice/flows/sdk/text.hpp>
#include <sluice/flows/sdk/tls.hpp>

namespace sluice::sql_module::mariadb {
namespace {

constexpr std::uint16_t default_port = 3306;

/// Those that never show the password to a server, which may be an impostor unless TLS is required.
constexpr std::string_view plugins_without_clear_text =
    "mysql_native_password,caching_sha2_password,sha256_password,client_ed25519,parsec,auth_gssapi_client";

/// They tune a Java driver, or ask for what is always done. Text is sent as utf8mb4, which the server converts.
constexpr std::string_view without_effect =
    "allowLoadLocalInfile allowLocalInfile allowUrlInLocalInfile alwaysSendSetIsolation autoCommit autoDeserialize "
    "autoReconnect autoReconnectForPools cacheCallableStmts cachePrepStmts cacheResultSetMetadata "
    "cacheServerConfiguration callableStmtCacheSize characterEncoding characterSetResults connectionAttributes "
    "continueBatchOnError defaultAuthenticationPlugin defaultFetchSize disableMariaDbDriver disablePipeline "
    "dontTrackOpenResources dumpQueriesOnException elideSetAutoCommits emulateUnsupportedPstmts enableQueryTimeouts "
    "fallbackToSystemKeyStore fallbackToSystemTrustStore gatherPerfMetrics includeInnodbStatusInDeadlockExceptions "
    "initialTimeout interactiveClient logger logSlowQueries maintainTimeStats maxAllowedPacket maxIdleTime maxPoolSize "
    "maxQuerySizeToLog maxReconnects minPoolSize netTimeoutForStreamingResults noAccessToProcedureBodies "
    "nullNamePatternMatchesAll permitMysqlScheme pool poolName prepStmtCacheSize prepStmtCacheSqlLimit "
    "preserveInstants profileSQL protocol queriesBeforeRetrySource registerJmxPool retriesAllDown "
    "rewriteBatchedStatements "
    "secondsBeforeRetrySource sendFractionalSeconds tcpAbortiveClose tcpKeepAlive tcpKeepCount tcpKeepIdle "
    "tcpKeepInterval tcpNoDelay tcpRcvBuf tcpSndBuf transformedBitIsBoolean useBatchMultiSend useConfigs "
    "useCursorFetch useFractionalSeconds useInformationSchema useJDBCCompliantTimezoneShift useLegacyDatetimeCode "
    "useLocalSessionState useLocalTransactionState useMysqlMetadata useOldAliasMetadataBehavior usePipelineAuth "
    "useReadAheadInput useServerPrepStmts useTimezone useUnbufferedInput useUnicode";

void read_hosts(const JdbcUrl& url, UrlParameters& parameters, Options& options) {
  // As in `jdbc:mariadb:sequential://`.
  const std::size_t colon = url.kind.find(':');
  const std::string mode = colon == std::string::npos ? "" : url.kind.substr(colon + 1);
  options.hosts = url.hosts;
  if (options.hosts.empty()) options.hosts.emplace_back();
  for (JdbcUrl::Host& host : options.hosts) {
    if (host.name.empty()) host.name = "localhost";
    if (!host.port) host.port = default_port;
  }
  const bool guards_fallbacks = parameters.take_flag("failOverReadOnly").value_or(true);
  if (mode.empty()) {
    options.writes_only_to_first_host = url.kind == "mysql" && guards_fallbacks;
  } else if (mode == "loadbalance" || mode == "load-balance" || mode == "failover") {
    options.balances_hosts = true;
  } else if (mode == "replication") {
    options.hosts.resize(1);  // the others are replicas, for connections that declare themselves read-only
  } else if (mode != "sequential") {
    throw Error("the URL's mode {} is not supported; use sequential, failover, loadbalance or replication",
                quote(mode));
  }
}

KeyStore read_store(UrlParameters& parameters, std::string_view location_names, std::string_view password_names,
                    std::string_view type_names) {
  KeyStore store{parameters.take(location_names).value_or(""), parameters.take(password_names).value_or("")};
  const std::string type = parameters.take(type_names).value_or("");
  if (store.location.starts_with("classpath:")) throw Error("there is no class path; name a key store by its file");
  if (store.location.starts_with("file:")) store.location.erase(0, store.location.starts_with("file://") ? 7 : 5);
  if (!store.location.empty() && (equals_ignoring_case(type, "JKS") || equals_ignoring_case(type, "JCEKS"))) {
    throw Error("a key store of the URL: {}", net::conversion_advice(store.location, type));
  }
  return store;
}

void read_tls(bool is_mysql, UrlParameters& parameters, Options& options) {
  options.trust_store =
      read_store(parameters, "serverSslCert trustStore trustCertificateKeyStoreUrl",
                 "trustStorePassword trustCertificateKeyStorePassword", "trustStoreType trustCertificateKeyStoreType");
  options.key_store = read_store(parameters, "keyStore clientCertificateKeyStoreUrl",
                                 "keyStorePassword keyPassword clientCertificateKeyStorePassword",
                                 "keyStoreType clientCertificateKeyStoreType");
  options.tls_versions = parameters.take("tlsVersions enabledTLSProtocols enabledSslProtocolSuites").value_or("");
  parameters.refuse("tlsCiphersuites enabledSSLCipherSuites", "set the cipher suites on the server");

  const auto mode = parameters.take_choice<TlsMode>("sslMode", {{"DISABLED", TlsMode::disabled},
                                                                {"PREFERRED", TlsMode::preferred},
                                                                {"REQUIRED", TlsMode::required},
                                                                {"VERIFY_CA", TlsMode::verify_authority},
                                                                {"VERIFY_IDENTITY", TlsMode::verify_identity},
                                                                {"disable", TlsMode::disabled},
                                                                {"trust", TlsMode::required},
                                                                {"verify-full", TlsMode::verify_identity},
                                                                {"false", TlsMode::disabled},
                                                                {"true", TlsMode::verify_identity}});
  const std::optional<bool> uses = parameters.take_flag("useSSL");
  const bool is_required = parameters.take_flag("requireSSL").value_or(false);
  const std::optional<bool> verifies = parameters.take_flag("verifyServerCertificate");
  const bool trusts_any = parameters.take_flag("trustServerCertificate").value_or(false);
  const bool skips_name = parameters.take_flag("disableSslHostnameVerification").value_or(false);
  const bool has_stores = !options.trust_store.location.empty() || !options.key_store.location.empty();

  if (mode) {
    options.tls = *mode;
  } else if (!is_required && !uses.value_or(has_stores || verifies == true)) {
    options.tls = is_mysql && !uses.has_value() ? TlsMode::preferred : TlsMode::disabled;
  } else if (trusts_any || verifies == false) {
    options.tls = TlsMode::required;
  } else {
    // MySQL's connector defines verifyServerCertificate=true as VERIFY_CA, which proves something only with a
    // private authority.
    const bool names_authority = verifies == true && !options.trust_store.location.empty();
    options.tls = skips_name || names_authority ? TlsMode::verify_authority : TlsMode::verify_identity;
  }
}

void read_zone(UrlParameters& parameters, Options& options) {
  std::string name = parameters.take("connectionTimeZone serverTimezone timezone").value_or("LOCAL");
  std::ranges::replace(name, ' ', '+');  // from `GMT+8` in a URL
  const bool is_disabled = equals_ignoring_case(name, "disable") || equals_ignoring_case(name, "disabled");
  options.sets_session_zone = parameters.take_flag("forceConnectionTimeZoneToSession").value_or(!is_disabled);
  if (is_disabled || equals_ignoring_case(name, "LOCAL") || equals_ignoring_case(name, "auto")) {
    options.zone = time::TimeZone::local();
  } else if (!equals_ignoring_case(name, "SERVER")) {
    options.zone = time::TimeZone(name);
  }
}

void read_setup(UrlParameters& parameters, Options& options) {
  std::vector<std::string>& statements = options.setup_statements;
  const std::string collation = parameters.take("connectionCollation").value_or("");
  if (!collation.empty() && !collation.starts_with("utf8mb4_")) {
    throw Error("the URL's parameter connectionCollation must be a collation of utf8mb4");
  }
  statements.push_back(collation.empty() ? "SET NAMES utf8mb4" : "SET NAMES utf8mb4 COLLATE " + collation);
  // Back pressure may keep a result from being read for any time. This is the most that the server allows.
  statements.emplace_back("SET autocommit = 1, net_write_timeout = 31536000");

  if (const std::string variables = parameters.take("sessionVariables").value_or(""); !variables.empty()) {
    std::string statement = "SET ";
    for (const SqlSpan& span : scan_sql(variables, Product::mysql)) {
      statement += span.kind == SqlSpan::Kind::semicolon ? "," : span.text;
    }
    if (statement.ends_with(',')) statement.pop_back();
    statements.push_back(statement);
    if (variables.find("time_zone") != std::string::npos) options.sets_session_zone = false;
  }
  // Without STRICT_ALL_TABLES, a table without transactions cuts the values of all but the first row of a batch.
  if (parameters.take_flag("jdbcCompliantTruncation").value_or(true)) {
    statements.emplace_back(
        "SET sql_mode = CONCAT_WS(',', NULLIF(@@sql_mode, ''), 'STRICT_TRANS_TABLES', 'STRICT_ALL_TABLES')");
  }
  const auto isolation =
      parameters.take_choice<std::string_view>("transactionIsolation", {{"READ-UNCOMMITTED", "READ UNCOMMITTED"},
                                                                        {"READ-COMMITTED", "READ COMMITTED"},
                                                                        {"REPEATABLE-READ", "REPEATABLE READ"},
                                                                        {"SERIALIZABLE", "SERIALIZABLE"}});
  if (isolation) statements.push_back(fmt::format("SET SESSION TRANSACTION ISOLATION LEVEL {}", *isolation));
  if (const std::string sql = parameters.take("initSql").value_or(""); !sql.empty()) statements.push_back(sql);
}

}  // namespace

Options Options::parse(const DriverSettings& settings, std::vector<std::string>& warnings) {
  const JdbcUrl& url = settings.url;
  const bool is_mysql = url.kind.starts_with("mysql");
  UrlParameters parameters(url.parameters);
  Options options;
  read_hosts(url, parameters, options);
  read_tls(is_mysql, parameters, options);
  read_zone(parameters, options);
  read_setup(parameters, options);

  options.database = url.database;
  options.creates_database = parameters.take_flag("createDatabaseIfNotExist").value_or(false);
  options.user = parameters.take("user").value_or("");
  options.password = parameters.take("password").value_or("");
  if (!settings.user.empty()) options.user = settings.user;
  if (!settings.password.empty()) options.password = settings.password;
  options.login_plugins = parameters.take("restrictedAuth")
                              .value_or(std::string(options.tls < TlsMode::required ? plugins_without_clear_text : ""));
  options.server_public_key_file = parameters.take("serverRSAPublicKeyFile").value_or("");
  options.may_ask_for_public_key = parameters.take_flag("allowPublicKeyRetrieval").value_or(false);

  if (const std::int64_t millis = parameters.take_number("connectTimeout").value_or(0); millis > 0) {
    options.connect_timeout = std::chrono::milliseconds(millis);
  }
  options.socket_timeout = std::chrono::milliseconds(parameters.take_number("socketTimeout").value_or(0));
  options.compresses = parameters.take_flag("useCompression").value_or(false);
  options.allows_several_statements = parameters.take_flag("allowMultiQueries").value_or(false);
  options.counts_found_rows = !parameters.take_flag("useAffectedRows").value_or(false);
  options.binds_arrays = parameters.take_flag("useBulkStmts useBulkStmtsForInserts").value_or(true);
  options.tinyint1_is_boolean = parameters.take_flag("tinyInt1isBit").value_or(true);
  options.year_is_date = parameters.take_flag("yearIsDateType").value_or(false);
  options.zero_dates = parameters
                           .take_choice<ZeroDates>("zeroDateTimeBehavior", {{"CONVERT_TO_NULL", ZeroDates::null},
                                                                            {"ROUND", ZeroDates::round},
                                                                            {"EXCEPTION", ZeroDates::refuse}})
                           .value_or(ZeroDates::text);
  options.lists_own_database_only =
      parameters.take_flag("nullCatalogMeansCurrent nullDatabaseMeansCurrent").value_or(false);
  options.calls_database_schema =
      parameters.take_choice<bool>("databaseTerm useCatalogTerm", {{"CATALOG", false}, {"SCHEMA", true}})
          .value_or(false);
  options.has_system_tables = is_mysql;

  parameters.refuse("socketFactory localSocket pipe socksProxyHost", "the connection is made by TCP, to the host");
  parameters.refuse("credentialType authenticationPlugins", "give a user and a password");
  parameters.refuse("queryInterceptors statementInterceptors connectionLifecycleInterceptors propertiesTransform",
                    "no Java class is loaded");
  parameters.take(without_effect);
  parameters.warn_of_rest(warnings);
  return options;
}

}  // namespace sluice::sql_module::mariadb
