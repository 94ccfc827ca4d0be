#include <array>

#include <arpa/inet.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/net/http/message.hpp>
#include <sluice/flows/net/openssl.hpp>
#include <sluice/flows/net/tls.hpp>

namespace sluice::net {
namespace {

void require(long result) {
  if (result != 1) throw Error("TLS cannot be set up with this key and these certificates: {}", openssl_reason());
}

/// With the versions, and the key if there is one.
std::shared_ptr<SSL_CTX> new_context(const SSL_METHOD* method, const TlsSettings& settings) {
  std::shared_ptr<SSL_CTX> owner(SSL_CTX_new(method), SSL_CTX_free);
  SSL_CTX* context = owner.get();
  require(context != nullptr ? 1 : 0);
  require(
      SSL_CTX_set_min_proto_version(context, settings.version == TlsVersion::v1_3 ? TLS1_3_VERSION : TLS1_2_VERSION));
  if (settings.version == TlsVersion::v1_2) require(SSL_CTX_set_max_proto_version(context, TLS1_2_VERSION));
  if (settings.key.empty()) return owner;

  const std::vector<Certificate> chain = read_certificates(settings.chain);
  for (const Certificate& link : chain) {
    require(link == chain.front() ? SSL_CTX_use_certificate(context, link.get())
                                  : SSL_CTX_add1_chain_cert(context, link.get()));
  }
  require(SSL_CTX_use_PrivateKey(context, read_private_key(settings.key).get()));
  return owner;
}

void trust(SSL_CTX* context, const std::vector<Certificate>& authorities) {
  X509_STORE* store = SSL_CTX_get_cert_store(context);
  for (const Certificate& authority : authorities) require(X509_STORE_add_cert(store, authority.get()));
  // Whatever is in a trust store is trusted, and not only roots.
  X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN);
}

void ask_for_certificates(SSL_CTX* context, const TlsSettings& settings, ClientCertificate client) {
  if (settings.authorities.empty()) {
    throw Error("to check clients, the SSL Context Service must name the certificate authorities to trust");
  }
  const std::vector<Certificate> authorities = read_certificates(settings.authorities);
  trust(context, authorities);
  for (const Certificate& authority : authorities) require(SSL_CTX_add_client_CA(context, authority.get()));
  const int strictness = client == ClientCertificate::required ? SSL_VERIFY_FAIL_IF_NO_PEER_CERT : 0;
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER | strictness, nullptr);
  // Without one, OpenSSL fails each client that tries to resume a session.
  constexpr std::array<unsigned char, 1> session_context{1};
  require(SSL_CTX_set_session_id_context(context, session_context.data(), session_context.size()));
}

std::string name_text(const X509_NAME* name, unsigned long separator) {
  constexpr unsigned long style = XN_FLAG_RFC2253 & ~XN_FLAG_SEP_MASK & ~ASN1_STRFLGS_ESC_MSB;
  return http::as_valid_utf8(bio_text([&](BIO* bio) { X509_NAME_print_ex(bio, name, 0, style | separator); }));
}

}  // namespace

std::vector<PeerIdentity::AlternativeName> alternative_names(const X509* certificate) {
  const std::unique_ptr<GENERAL_NAMES, Release<GENERAL_NAMES_free>> names(
      static_cast<GENERAL_NAMES*>(X509_get_ext_d2i(certificate, NID_subject_alt_name, nullptr, nullptr)));
  std::vector<PeerIdentity::AlternativeName> found;
  for (int index = 0; index < sk_GENERAL_NAME_num(names.get()); ++index) {
    int type = 0;
    const void* value = GENERAL_NAME_get0_value(sk_GENERAL_NAME_value(names.get(), index), &type);
    if (type != GEN_DNS && type != GEN_EMAIL && type != GEN_URI && type != GEN_IPADD) continue;
    const auto* string = static_cast<const ASN1_STRING*>(value);
    const std::string_view bytes(reinterpret_cast<const char*>(ASN1_STRING_get0_data(string)),
                                 static_cast<std::size_t>(ASN1_STRING_length(string)));
    if (type != GEN_IPADD) {
      found.push_back({type, http::as_valid_utf8(bytes)});
    } else if (std::array<char, INET6_ADDRSTRLEN> text{}; bytes.size() == 4 || bytes.size() == 16) {
      const std::string address(bytes);
      found.push_back(
          {type, inet_ntop(bytes.size() == 4 ? AF_INET : AF_INET6, address.data(), text.data(), text.size())});
    }
  }
  return found;
}

std::shared_ptr<ssl_ctx_st> server_context(const TlsSettings& settings, ClientCertificate client) {
  if (settings.key.empty())
    throw Error("to serve, the SSL Context Service must have a private key and its certificate");
  std::shared_ptr<SSL_CTX> context = new_context(TLS_server_method(), settings);
  if (client != ClientCertificate::none) ask_for_certificates(context.get(), settings, client);
  return context;
}

std::shared_ptr<ssl_ctx_st> client_context(const TlsSettings& settings) {
  std::shared_ptr<SSL_CTX> context = new_context(TLS_client_method(), settings);
  if (settings.authorities.empty()) {
    require(SSL_CTX_set_default_verify_paths(context.get()));
  } else {
    trust(context.get(), read_certificates(settings.authorities));
  }
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
  return context;
}

PeerIdentity peer_identity(const ssl_st* connection) {
  const X509* certificate = SSL_get0_peer_certificate(connection);
  if (certificate == nullptr) return {};
  return {name_text(X509_get_subject_name(certificate), XN_FLAG_SEP_CPLUS_SPC),
          name_text(X509_get_issuer_name(certificate), XN_FLAG_SEP_CPLUS_SPC),
          name_text(X509_get_subject_name(certificate), XN_FLAG_SEP_COMMA_PLUS), alternative_names(certificate)};
}

}  // namespace sluice::net
