#include <algorithm>

#include <sluice/flows/modules/sql/client/url_parameters.hpp>
#include <sluice/flows/modules/sql/odbc/data_source.hpp>
#include <sluice/flows/modules/sql/odbc/link.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sql_module::odbc {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;

/// Of the three JDBC drivers, the parameters that only tune Java code.
constexpr std::string_view without_effect =
    "authenticationScheme bufferMaxMemory cacheMetaData cancelQueryTimeout charset connectRetryCount "
    "connectRetryInterval defaultRowPrefetch disableStatementPooling enablePrepareOnFirstPreparedStatementCall "
    "lastUpdateCount maxStatements oracle.jdbc.J2EE13Compliant oracle.jdbc.timezoneAsRegion "
    "oracle.net.keepAlive packetSize prepareSQL progressiveStreaming responseBuffering "
    "retrieveMessagesFromServerOnGetMessage selectMethod sendStringParametersAsUnicode sendTimeAsDatetime "
    "socketKeepAlive statementPoolingCacheSize tds useBulkCopyForBatchInsert useCursors useLOBs "
    "useNTLMv2 xopenStates";

/// Builds one DataSource.
class Mapping {
 public:
  Mapping(const DriverSettings& settings, DataSource& source)
      : settings_(settings), url_(settings.url), parameters_(url_.parameters), source_(source) {}

  void map(std::vector<std::string>& warnings) {
    if (const std::int64_t seconds = parameters_.take_number("loginTimeout").value_or(0); seconds > 0) {
      source_.login_timeout = std::chrono::seconds(seconds);
    }
    if (url_.kind == "odbc") return map_odbc();
    driver_ = parameters_.take("odbcDriver").value_or("");
    if (url_.kind == "oracle") {
      map_oracle();
    } else if (url_.kind == "db2") {
      map_db2();
    } else {
      map_sql_server();
    }
    parameters_.take(without_effect);
    parameters_.warn_of_rest(warnings);
  }

 private:
  enum class Encryption : std::uint8_t { off, if_offered, unverified, verified, strict };
  using Finish = std::function<void(ConnectionString&, DriverFamily)>;

  void copy(std::string_view names, std::string_view key) {
    if (const std::optional<std::string> value = parameters_.take(names)) keys_.set(key, *value);
  }

  void add_login() {
    copy("user userName", "UID");
    copy("password", "PWD");
    if (!settings_.user.empty()) keys_.set("UID", settings_.user);
    if (!settings_.password.empty()) keys_.set("PWD", settings_.password);
    source_.password = keys_.find("PWD").value_or(keys_.find("Password").value_or(""));
  }

  /// Ends the mapping. A parameter such as `odbc.Key=value` is passed on to the driver.
  void choose_driver(std::vector<DriverFamily> families, std::string_view what_to_install, Finish finish = {}) {
    constexpr std::string_view prefix = "odbc.";
    std::vector<UrlParameters::Entry> own_keys = parameters_.rest();
    std::erase_if(own_keys, [&](const UrlParameters::Entry& it) { return !it.first.starts_with(prefix); });
    for (const auto& entry : own_keys) parameters_.take(entry.first);

    source_.connection_string = [=, base = keys_, named = driver_, families = std::move(families),
                                 finish = std::move(finish)] {
      InstalledDriver driver{named, families.front()};
      if (named.empty()) {
        driver = find_driver(families, what_to_install);
      } else if (std::ranges::count(families, family_of_driver(named)) != 0) {
        driver.family = family_of_driver(named);
      }
      ConnectionString keys = base;
      keys.set("Driver", driver.name);
      if (finish) finish(keys, driver.family);
      for (const auto& [name, value] : own_keys) keys.set(name.substr(prefix.size()), value);
      return keys.text(driver.family);
    };
  }

  static InstalledDriver find_driver(const std::vector<DriverFamily>& families, std::string_view what_to_install) {
    const std::vector<InstalledDriver> drivers = installed_drivers();
    for (const DriverFamily family : families) {
      const auto found = std::ranges::find(drivers, family, &InstalledDriver::family);
      if (found != drivers.end()) return *found;
    }
    throw ConnectionFailure(
        "no ODBC driver for this database is registered in odbcinst.ini; install {}, or name a driver in the "
        "parameter odbcDriver",
        what_to_install);
  }

  void map_odbc() {
    keys_ = ConnectionString::parse(url_.database);
    add_login();
    for (const auto& [key, value] : parameters_.rest()) keys_.set(key, value);
    if (!keys_.find("DSN") && !keys_.find("Driver") && !keys_.find("FileDSN")) {
      throw Error("after jdbc:odbc: write the name of a data source, or a connection string with Driver=NAME");
    }
    source_.connection_string = [base = keys_] {
      const std::optional<std::string> driver = base.find("Driver");
      const DriverFamily family =
          driver ? family_of_driver(*driver) : family_of_data_source(base.find("DSN").value_or(""));
      ConnectionString keys = base;
      for (const auto& [key, value] : defaults_of(family)) keys.set_default(key, value);
      return keys.text(family);
    };
  }

  /// They make results stream, and keep values as they are.
  static std::vector<std::pair<std::string_view, std::string_view>> defaults_of(DriverFamily family) {
    switch (family) {
      case DriverFamily::postgresql:
        // NumericAs makes a numeric without a precision a long text, and not one of 28 digits.
        // For UseDeclareFetch, see psqlodbc_cursor.hpp.
        return {{"UseDeclareFetch", "0"}, {"BoolsAsChar", "0"},    {"LFConversion", "0"},      {"NumericAs", "-1"},
                {"CommLog", "0"},         {"KeepaliveTime", "30"}, {"KeepaliveInterval", "10"}};
      case DriverFamily::mariadb:
        return {{"NO_CACHE", "1"}, {"FORWARDONLY", "1"}, {"CHARSET", "utf8mb4"}};
      case DriverFamily::mysql:
        return {{"NO_CACHE", "1"}, {"FORWARD_CURSOR", "1"}};
      case DriverFamily::sqlite:
        return {{"StepAPI", "1"}, {"BigInt", "1"}};
      case DriverFamily::microsoft:
        return {{"ConnectRetryCount", "0"}};
      case DriverFamily::freetds:
        return {{"ClientCharset", "UTF-8"}};
      default:
        return {};
    }
  }

  Encryption read_encryption() {
    if (url_.kind != "sqlserver") {
      return parameters_
          .take_choice<Encryption>("ssl", {{"off", Encryption::off},
                                           {"request", Encryption::if_offered},
                                           {"require", Encryption::unverified},
                                           {"authenticate", Encryption::verified}})
          .value_or(Encryption::off);
    }
    const Encryption asked = parameters_
                                 .take_choice<Encryption>("encrypt", {{"true", Encryption::verified},
                                                                      {"false", Encryption::off},
                                                                      {"strict", Encryption::strict},
                                                                      {"mandatory", Encryption::verified},
                                                                      {"optional", Encryption::off},
                                                                      {"yes", Encryption::verified},
                                                                      {"no", Encryption::off}})
                                 .value_or(Encryption::verified);
    const bool trusts_any = parameters_.take_flag("trustServerCertificate").value_or(false);
    if (asked == Encryption::off && trusts_any) return Encryption::if_offered;
    return asked == Encryption::verified && trusts_any ? Encryption::unverified : asked;
  }

  void map_sql_server() {
    JdbcUrl::Host host = url_.hosts.empty() ? JdbcUrl::Host{} : url_.hosts.front();
    host.name = parameters_.take("serverName").value_or(host.name.empty() ? "localhost" : host.name);
    std::optional<std::int64_t> port = parameters_.take_number("portNumber port");
    if (!port && host.port) port = *host.port;
    const std::string instance = parameters_.take("instanceName instance").value_or("");
    // As with the JDBC drivers, a port makes the instance's name needless.
    const std::string server = port || instance.empty() ? host.name : host.name + '\\' + instance;

    if (!url_.database.empty()) keys_.set("Database", url_.database);
    copy("databaseName database", "Database");
    add_login();
    if (const auto domain = parameters_.take("domain"))
      keys_.set("UID", *domain + '\\' + keys_.find("UID").value_or(""));
    keys_.set("APP", parameters_.take("applicationName appName").value_or("sluice"));
    copy("workstationID wsid", "WSID");
    copy("applicationIntent", "ApplicationIntent");
    copy("failoverPartner", "Failover_Partner");
    copy("hostNameInCertificate", "HostNameInCertificate");
    copy("serverCertificate", "ServerCertificate");
    copy("serverSpn", "ServerSPN");
    copy("columnEncryptionSetting", "ColumnEncryption");
    copy("authentication", "Authentication");
    if (equals_ignoring_case(keys_.find("Authentication").value_or(""), "ActiveDirectoryManagedIdentity")) {
      keys_.set("Authentication", "ActiveDirectoryMsi");
    }
    if (parameters_.take_flag("multiSubnetFailover").value_or(false)) keys_.set("MultiSubnetFailover", "Yes");
    if (parameters_.take_flag("integratedSecurity useKerberos").value_or(false)) keys_.set("Trusted_Connection", "Yes");
    if (const auto millis = parameters_.take_number("lockTimeout")) {
      source_.setup_statements.push_back(fmt::format("SET LOCK_TIMEOUT {}", *millis));
    }
    parameters_.refuse("trustStore", "add the authority to the system's, or name a PEM file in serverCertificate");
    parameters_.refuse("accessToken clientCertificate", "log in with a password, Kerberos or `authentication`");
    parameters_.take("trustStorePassword trustStoreType");

    const Encryption encryption = read_encryption();
    choose_driver({DriverFamily::microsoft, DriverFamily::freetds}, "Microsoft's msodbcsql18 or FreeTDS's tdsodbc",
                  [=](ConnectionString& keys, DriverFamily family) {
                    for (const auto& [key, value] : defaults_of(family)) keys.set_default(key, value);
                    if (family == DriverFamily::freetds) return finish_for_freetds(keys, server, port, encryption);
                    keys.set("Server", fmt::format("tcp:{}{}", server, port ? fmt::format(",{}", *port) : ""));
                    const bool trusts_any =
                        encryption == Encryption::if_offered || encryption == Encryption::unverified;
                    const std::string_view encrypts = encryption >= Encryption::unverified ? "Yes" : "No";
                    keys.set("Encrypt", encryption == Encryption::strict ? "Strict" : encrypts);
                    keys.set("TrustServerCertificate", trusts_any ? "Yes" : "No");
                  });
  }

  static void finish_for_freetds(ConnectionString& keys, const std::string& server, std::optional<std::int64_t> port,
                                 Encryption encryption) {
    if (encryption >= Encryption::verified) {
      throw ConnectionFailure(
          "FreeTDS checks a server's certificate only by `ca file` in freetds.conf; install Microsoft's msodbcsql18, "
          "or set that and add trustServerCertificate=true to the URL");
    }
    keys.set("Server", server);
    if (port || server.find('\\') == nowhere) keys.set("Port", std::to_string(port.value_or(1433)));
    keys.set("TDS_Version", "auto");
    keys.set("Encryption", encryption == Encryption::unverified ? "require" : "request");
  }

  /// The URL goes on with `thin:USER/PASSWORD@ADDRESS`, in which the password may be in double quotes.
  void map_oracle() {
    std::string_view rest = url_.database;
    rest.remove_prefix(std::min(rest.find(':'), rest.size()));
    const std::size_t quotes = rest.find("/\"");
    const std::size_t at = rest.find('@', quotes < rest.find('@') ? rest.find('"', quotes + 2) : 0);
    if (at == nowhere || at + 1 == rest.size()) {
      throw Error("write the URL as jdbc:oracle:thin:@//HOST:PORT/SERVICE, @HOST:PORT:SID or @(DESCRIPTION=...)");
    }
    if (const std::string_view login = rest.substr(1, at - 1); !login.empty()) {
      const std::size_t slash = std::min(login.find('/'), login.size());
      std::string_view password = login.substr(std::min(slash + 1, login.size()));
      if (password.size() > 1 && password.starts_with('"')) password = password.substr(1, password.size() - 2);
      keys_.set("UID", login.substr(0, slash));
      keys_.set("PWD", password);
    }
    add_login();
    keys_.set("DBQ", oracle_address(rest.substr(at + 1)));
    if (const auto millis = parameters_.take_number("oracle.net.CONNECT_TIMEOUT"); millis > 0) {
      source_.login_timeout = std::chrono::milliseconds(*millis);
    }
    parameters_.refuse(
        "javax.net.ssl.trustStore javax.net.ssl.keyStore oracle.net.wallet_location oracle.net.tns_admin "
        "oracle.net.ssl_server_dn_match oracle.net.encryption_client oracle.net.crypto_checksum_client",
        "set it in sqlnet.ora, in the directory that the environment variable TNS_ADMIN names");
    choose_driver({DriverFamily::oracle}, "the ODBC package of Oracle Instant Client");
  }

  /// Oracle's client takes every form of address that the JDBC driver does, except for HOST:PORT:SID.
  static std::string oracle_address(std::string_view address) {
    if (ascii_lower_case(address).find("tns_admin=") != nowhere) {
      throw Error("set TNS_ADMIN as an environment variable, and not in the URL");
    }
    const std::size_t host_end = address.starts_with('[') ? address.find(']') : 0;
    const std::size_t first = address.find(':', host_end);
    const std::size_t last = address.rfind(':');
    const std::string_view after = first == nowhere ? "" : address.substr(first + 1);
    if (after.empty() || address.starts_with('(') || after.find('/') != nowhere || parse_integer(after) ||
        address.substr(address.starts_with("//") ? 2 : 0).find('/') != nowhere) {
      return std::string(address);
    }
    std::string_view host = host_end != 0 ? address.substr(1, host_end - 1) : address.substr(0, first);
    if (host.starts_with("//")) host.remove_prefix(2);
    return fmt::format("(DESCRIPTION=(ADDRESS=(PROTOCOL=TCP)(HOST={})(PORT={}))(CONNECT_DATA=(SID={})))", host,
                       first == last ? "1521" : address.substr(first + 1, last - first - 1), address.substr(last + 1));
  }

  void map_db2() {
    keys_.set("Database", url_.database);
    if (!url_.hosts.empty()) {
      keys_.set("Hostname", url_.hosts.front().name);
      keys_.set("Port", std::to_string(url_.hosts.front().port.value_or(446)));
      keys_.set("Protocol", "TCPIP");
    }
    add_login();
    copy("currentSchema", "CurrentSchema");
    copy("sslCertLocation", "SSLServerCertificate");
    if (parameters_.take_flag("sslConnection").value_or(false)) {
      keys_.set("Security", "SSL");
      keys_.set("SSLClientHostnameValidation", parameters_.take("sslClientHostnameValidation").value_or("Basic"));
    }
    parameters_.refuse("sslTrustStoreLocation", "name the server's certificate, as a PEM file, in sslCertLocation");
    parameters_.refuse("securityMechanism", "set the ODBC driver's keyword, as in odbc.Authentication=SERVER_ENCRYPT");
    choose_driver({DriverFamily::db2}, "IBM's Data Server Driver for ODBC and CLI");
  }

  const DriverSettings& settings_;
  const JdbcUrl& url_;
  UrlParameters parameters_;
  DataSource& source_;
  ConnectionString keys_;
  std::string driver_;
};

}  // namespace

DataSource DataSource::parse(const DriverSettings& settings, std::vector<std::string>& warnings) {
  DataSource source;
  Mapping(settings, source).map(warnings);
  try {
    source.connection_string();
  } catch (const ConnectionFailure& failure) {
    warnings.emplace_back(failure.what());  // the flow may be meant for another host
  }
  return source;
}

}  // namespace sluice::sql_module::odbc
