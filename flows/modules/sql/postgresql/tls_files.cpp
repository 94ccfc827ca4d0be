#include <cstdlib>
#include <filesystem>
#include <system_error>

#include <sluice/flows/modules/sql/postgresql/tls_files.hpp>
#include <sluice/flows/sdk/openssl.hpp>
#include <sluice/flows/sdk/text.hpp>
#include <sluice/flows/sdk/tls.hpp>

namespace sluice::sql_module::postgresql {
namespace {

using net::KeyFile;

/// The path if there is such a file, or else the empty text.
std::string if_present(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored) ? path : "";
}

std::string default_file(std::string_view name) {
  const char* const home = secure_getenv("HOME");
  return home != nullptr ? if_present(fmt::format("{}/.postgresql/{}", home, name)) : "";
}

std::string system_authorities() {
  const char* const chosen = secure_getenv(X509_get_default_cert_file_env());
  for (const char* path : {chosen, X509_get_default_cert_file(), "/etc/ssl/certs/ca-certificates.crt"}) {
    if (path != nullptr && !if_present(path).empty()) return path;
  }
  return "";
}

bool is_pem(const KeyFile& file) { return file.bytes.find("-----BEGIN") != std::string::npos; }

/// PEM is DER in base64, under a label.
std::string labelled(const KeyFile& der, const char* label) {
  return net::bio_text([&](BIO* bio) {
    PEM_write_bio(bio, label, "", reinterpret_cast<const unsigned char*>(der.bytes.data()),
                  static_cast<long>(der.bytes.size()));
  });
}

KeyFile read_certificates(const std::string& parameter, const std::string& path) {
  KeyFile file = KeyFile::read(parameter, path);
  if (!is_pem(file)) file.bytes = labelled(file, PEM_STRING_X509);
  return file;
}

std::string authorities_of(const TlsPaths& paths) {
  using enum TlsPaths::Trust;
  std::string path = paths.authorities;
  if (path.empty() && paths.trust != system_only) path = default_file("root.crt");
  if (path.empty() && paths.trust != file_only) path = system_authorities();
  if (path.empty()) throw Error("set sslrootcert to the certificate of the authority that signed the server's");
  return net::pem_authorities(read_certificates("sslrootcert", path));
}

/// Its key is empty if the client has none.
net::TlsSettings identity_of(const TlsPaths& paths) {
  net::TlsSettings identity;
  const std::string key_path = paths.key.value_or(default_file("postgresql.pk8"));
  const std::string certificate_path = paths.certificate.value_or(default_file("postgresql.crt"));
  const std::string extension = std::filesystem::path(key_path).extension();
  if (equals_ignoring_case(extension, ".p12") || equals_ignoring_case(extension, ".pfx")) {
    net::load_pkcs12_identity(identity, KeyFile::read("sslkey", key_path), paths.key_password);
  } else if (!key_path.empty() && !certificate_path.empty()) {
    KeyFile key = KeyFile::read("sslkey", key_path);
    if (!is_pem(key)) {
      const std::string plain = labelled(key, PEM_STRING_PKCS8INF);
      key.bytes = net::read_private_key(plain) ? plain : labelled(key, PEM_STRING_PKCS8);
    }
    net::load_pem_identity(identity, key, paths.key_password, read_certificates("sslcert", certificate_path));
  } else if (!paths.key.value_or("").empty() || !paths.certificate.value_or("").empty()) {
    throw Error("a client certificate needs both sslcert and sslkey, or an sslkey that ends in .p12");
  }
  return identity;
}

}  // namespace

TlsFiles::TlsFiles(const std::optional<TlsPaths>& paths) {
  if (!paths) return;
  try {
    if (paths->trust != TlsPaths::Trust::unchecked) options_["sslrootcert"] = files_.add(authorities_of(*paths));
    if (const net::TlsSettings identity = identity_of(*paths); !identity.key.empty()) {
      options_["sslkey"] = files_.add(identity.key);
      options_["sslcert"] = files_.add(identity.chain);
    }
    ERR_clear_error();
  } catch (const Exception& problem) {
    ERR_clear_error();
    throw ConnectionFailure("cannot set up TLS for PostgreSQL: {}", problem.what());
  }
}

}  // namespace sluice::sql_module::postgresql
