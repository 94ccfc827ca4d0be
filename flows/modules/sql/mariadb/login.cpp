#include <array>
#include <cstdlib>
#include <thread>

#include <poll.h>
#include <sys/socket.h>

#include <sluice/flows/modules/sql/mariadb/login.hpp>
#include <sluice/flows/sdk/text.hpp>
#include <sluice/flows/sdk/tls.hpp>

namespace sluice::sql_module::mariadb {
namespace {

/// From 3.4 on, the library checks the authority only together with the host's name.
constexpr bool can_skip_host_name = MARIADB_PACKAGE_VERSION_ID < 30400;

bool is_pem(std::string_view bytes) { return bytes.find("-----BEGIN ") != std::string_view::npos; }

net::KeyFile read_store(const std::string& name, const KeyStore& store) {
  return is_pem(store.location) ? net::KeyFile{name, store.location} : net::KeyFile::read(name, store.location);
}

/// Under OpenSSL's variables and Debian's default.
void trust_system_authorities(MYSQL* handle) {
  const char* const file = secure_getenv("SSL_CERT_FILE");
  const char* const directory = secure_getenv("SSL_CERT_DIR");
  if (file != nullptr) mysql_options(handle, MYSQL_OPT_SSL_CA, file);
  mysql_options(handle, MYSQL_OPT_SSL_CAPATH, directory != nullptr ? directory : "/etc/ssl/certs");
}

std::size_t little_endian(std::string_view bytes) {
  std::size_t number = 0;
  for (std::size_t at = bytes.size(); at-- > 0;) number = number << 8U | static_cast<unsigned char>(bytes[at]);
  return number;
}

/// A greeting has the protocol's version, the server's as a C string, 13 bytes, and then the capabilities.
bool offers_tls(std::string_view greeting) {
  constexpr std::size_t error_header_bytes = 3;
  if (greeting.size() > error_header_bytes && greeting.front() == '\xff') {
    throw LoginRefused("the server greets with an error: {}", printable(greeting.substr(error_header_bytes)));
  }
  const std::size_t version_end = greeting.find('\0');
  const bool is_whole =
      greeting.starts_with('\x0a') && version_end != std::string_view::npos && version_end + 16 <= greeting.size();
  return is_whole && (little_endian(greeting.substr(version_end + 14, 2)) & CLIENT_SSL) != 0;
}

std::string peek_at_greeting(int socket, ServerWait& wait) {
  constexpr std::size_t header_bytes = 4;
  std::array<char, 1024> room{};
  for (;;) {
    wait.wait(socket, POLLIN);
    const ssize_t count = recv(socket, room.data(), room.size(), MSG_PEEK | MSG_DONTWAIT);
    if (count <= 0) throw ConnectionFailure("the server has closed the connection");
    const std::string_view bytes(room.data(), static_cast<std::size_t>(count));
    const std::size_t length = little_endian(bytes.substr(0, 3));
    if (length > room.size() - header_bytes) throw ConnectionFailure("the server is neither MySQL nor MariaDB");
    if (bytes.size() >= header_bytes + length) return std::string(bytes.substr(header_bytes, length));
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

}  // namespace

Login::Login(MYSQL* handle, const Options& options) : handle_(handle), options_(options) {
  const unsigned protocol = MYSQL_PROTOCOL_TCP;  // or `localhost` would mean the default socket
  const unsigned reads_local_files = 0;
  const my_bool reconnects = 0;
  // The TLS handshake blocks, and comes to the wait hook only this often.
  const unsigned blocking_seconds = 1;
  const std::size_t most_row_bytes = records::max_record_size.bytes;
  mysql_options(handle, MYSQL_OPT_PROTOCOL, &protocol);
  mysql_options(handle, MYSQL_OPT_LOCAL_INFILE, &reads_local_files);
  mysql_options(handle, MYSQL_OPT_RECONNECT, &reconnects);
  mysql_options(handle, MYSQL_OPT_CONNECT_TIMEOUT, &blocking_seconds);
  mysql_options(handle, MYSQL_OPT_MAX_ALLOWED_PACKET, &most_row_bytes);
  mysql_options(handle, MYSQL_SET_CHARSET_NAME, "utf8mb4");
  mysql_options4(handle, MYSQL_OPT_CONNECT_ATTR_ADD, "program_name", "sluice");
  if (options.compresses) mysql_options(handle, MYSQL_OPT_COMPRESS, nullptr);
  if (!options.login_plugins.empty()) mysql_options(handle, MARIADB_OPT_RESTRICTED_AUTH, options.login_plugins.c_str());

  // The library asks the server for its key unless it can read a file, even one that holds no key.
  if (!options.server_public_key_file.empty()) {
    const net::KeyFile key = read_store("serverRSAPublicKeyFile", {options.server_public_key_file, ""});
    mysql_options(handle, MYSQL_SERVER_PUBLIC_KEY, files_.add(key.bytes + '\n').c_str());
  } else if (!options.may_ask_for_public_key) {
    mysql_options(handle, MYSQL_SERVER_PUBLIC_KEY, files_.add("\n").c_str());
  }
  set_tls(options.tls == TlsMode::preferred ? TlsMode::disabled : options.tls);
}

// The library does not free this option with the others. CLIENT_REMEMBER_OPTIONS keeps it within reach after a failure.
Login::~Login() { mysql_options(handle_, MYSQL_SERVER_PUBLIC_KEY, nullptr); }

void Login::set_tls(TlsMode mode) {
  const bool verifies = mode >= TlsMode::verify_authority;
  const bool skips_name = mode == TlsMode::verify_authority && can_skip_host_name;
  const my_bool uses_tls = mode != TlsMode::disabled ? 1 : 0;
  const my_bool verifies_name = verifies && !skips_name ? 1 : 0;
  mysql_options(handle_, MYSQL_OPT_SSL_ENFORCE, &uses_tls);
  mysql_options(handle_, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &verifies_name);
  if (mode == TlsMode::disabled) return;

  mysql_options(handle_, MARIADB_OPT_TLS_VERSION,
                options_.tls_versions.empty() ? "TLSv1.2,TLSv1.3" : options_.tls_versions.c_str());
  if (verifies && options_.trust_store.location.empty()) {
    trust_system_authorities(handle_);
  } else if (verifies) {
    const net::KeyFile store = read_store("the trust store", options_.trust_store);
    const std::string authorities = is_pem(store.bytes) ? net::pem_authorities(store)
                                                        : net::pkcs12_authorities(store, options_.trust_store.password);
    mysql_options(handle_, MYSQL_OPT_SSL_CA, files_.add(authorities).c_str());
  }
  if (!options_.key_store.location.empty()) {
    const net::KeyFile store = read_store("the key store", options_.key_store);
    net::TlsSettings identity;
    if (is_pem(store.bytes)) {
      net::load_pem_identity(identity, store, options_.key_store.password, store);
    } else {
      net::load_pkcs12_identity(identity, store, options_.key_store.password);
    }
    mysql_options(handle_, MYSQL_OPT_SSL_KEY, files_.add(identity.key).c_str());
    mysql_options(handle_, MYSQL_OPT_SSL_CERT, files_.add(identity.chain).c_str());
  }
}

void Login::choose_tls(int socket, ServerWait& wait) {
  if (options_.tls == TlsMode::disabled) return;
  const bool is_offered = offers_tls(peek_at_greeting(socket, wait));
  if (options_.tls == TlsMode::preferred) {
    if (is_offered) set_tls(TlsMode::required);
  } else if (!is_offered) {
    throw LoginRefused("the URL asks for TLS, and the server does not offer it");
  }
}

}  // namespace sluice::sql_module::mariadb
