#include <string_view>
#include <vector>

#include <openssl/ssl.h>

#include <sluice/actors/cluster/wire/tls_context.hpp>
#include <sluice/flows/base/error.hpp>
#include <sluice/flows/net/openssl.hpp>

namespace sluice::wire {
namespace {

constexpr long largest_certificate_bytes = 16 << 10;

}  // namespace

TlsContext::TlsContext(const NodeIdentity& identity)
    : certificate(identity.certificate), openssl(SSL_CTX_new(TLS_method()), SSL_CTX_free) {
  const auto require = [](bool is_done) {
    if (!is_done) throw Error("TLS cannot be set up: {}", net::openssl_reason());
  };
  SSL_CTX* context = openssl.get();
  const std::vector<net::Certificate> own = net::read_certificates(identity.certificate_pem);
  const std::vector<net::Certificate> authority = net::read_certificates(identity.authority_pem);
  require(context != nullptr && !own.empty() && !authority.empty());
  require(SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) == 1);
  require(SSL_CTX_set_ciphersuites(context, "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384") == 1);
  require(SSL_CTX_use_certificate(context, own.front().get()) == 1);
  require(SSL_CTX_use_PrivateKey(context, net::read_private_key(identity.key_pem).get()) == 1);
  require(X509_STORE_add_cert(SSL_CTX_get_cert_store(context), authority.front().get()) == 1);
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  SSL_CTX_set_max_cert_list(context, largest_certificate_bytes);
  SSL_CTX_set_mode(context, SSL_MODE_NO_AUTO_CHAIN);
  // A resumed session would not show its certificate again.
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  require(SSL_CTX_set_num_tickets(context, 0) == 1);
}

TlsContext::TlsContext(const TlsClientFiles& files) : openssl(SSL_CTX_new(TLS_client_method()), SSL_CTX_free) {
  const auto require = [](bool is_done, std::string_view what) {
    if (!is_done) throw Error("TLS cannot be set up with {}: {}", what, net::openssl_reason());
  };
  SSL_CTX* context = openssl.get();
  require(context != nullptr && SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION) == 1, "this OpenSSL");
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  if (files.authorities.empty()) {
    require(SSL_CTX_set_default_verify_paths(context) == 1, "the system's authorities");
  } else {
    require(SSL_CTX_load_verify_file(context, files.authorities.c_str()) == 1, files.authorities);
    // Every certificate in that file is trusted, and not only roots.
    X509_STORE_set_flags(SSL_CTX_get_cert_store(context), X509_V_FLAG_PARTIAL_CHAIN);
  }
  if (files.certificate.empty()) return;
  // Without this, OpenSSL would ask at the terminal for the password of an encrypted key.
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return 0; });
  require(SSL_CTX_use_certificate_chain_file(context, files.certificate.c_str()) == 1, files.certificate);
  require(SSL_CTX_use_PrivateKey_file(context, files.key.c_str(), SSL_FILETYPE_PEM) == 1, files.key);
}

}  // namespace sluice::wire
