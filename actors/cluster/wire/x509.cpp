#include <ctime>
#include <span>
#include <vector>

#include <fmt/format.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>

#include <sluice/actors/cluster/wire/x509.hpp>
#include <sluice/flows/base/error.hpp>

namespace sluice::wire {
namespace {

using net::Release;

/// A node whose clock is behind the authority's must still take a new certificate.
constexpr std::chrono::seconds backdating = std::chrono::days(1);

constexpr std::size_t serial_bytes = 16;

void require(bool is_done) {
  if (!is_done) throw Error("OpenSSL cannot make or check a certificate: {}", net::openssl_reason());
}

std::string hexadecimal(std::span<const unsigned char> bytes) { return fmt::format("{:02x}", fmt::join(bytes, "")); }

std::span<const unsigned char> bytes_in(const ASN1_STRING* string) {
  return {ASN1_STRING_get0_data(string), static_cast<std::size_t>(ASN1_STRING_length(string))};
}

KeyPair unsigned_pair(const std::string& name, Duration lifetime) {
  KeyPair pair{net::Certificate(X509_new()), net::PrivateKey(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"))};
  X509* certificate = pair.certificate.get();
  const std::unique_ptr<BIGNUM, Release<BN_free>> serial(BN_new());
  require(certificate != nullptr && pair.key && serial);
  require(X509_set_version(certificate, X509_VERSION_3) == 1);
  require(BN_rand(serial.get(), serial_bytes * 8 - 1, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) == 1);
  require(BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(certificate)) != nullptr);
  require(X509_gmtime_adj(X509_getm_notBefore(certificate), -backdating.count()) != nullptr);
  const auto seconds = std::chrono::floor<std::chrono::seconds>(lifetime);
  require(X509_gmtime_adj(X509_getm_notAfter(certificate), seconds.count()) != nullptr);
  require(X509_NAME_add_entry_by_NID(X509_get_subject_name(certificate), NID_commonName, MBSTRING_UTF8,
                                     reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1, 0) == 1);
  require(X509_set_pubkey(certificate, pair.key.get()) == 1);
  return pair;
}

void sign(X509* certificate, const KeyPair& issuer, std::initializer_list<std::pair<int, const char*>> extensions) {
  require(X509_set_issuer_name(certificate, X509_get_subject_name(issuer.certificate.get())) == 1);
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer.certificate.get(), certificate, nullptr, nullptr, 0);
  for (const auto& [kind, value] : extensions) {
    const std::unique_ptr<X509_EXTENSION, Release<X509_EXTENSION_free>> extension(
        X509V3_EXT_conf_nid(nullptr, &context, kind, value));
    require(extension && X509_add_ext(certificate, extension.get(), -1) == 1);
  }
  require(X509_sign(certificate, issuer.key.get(), EVP_sha256()) > 0);
}

}  // namespace

std::string KeyPair::certificate_pem() const {
  return net::bio_text([&](BIO* bio) { require(PEM_write_bio_X509(bio, certificate.get()) == 1); });
}

std::string KeyPair::key_pem() const {
  return net::bio_text(
      [&](BIO* bio) { require(PEM_write_bio_PrivateKey(bio, key.get(), nullptr, nullptr, 0, nullptr, nullptr) == 1); });
}

std::string random_hexadecimal(std::size_t bytes) {
  std::vector<unsigned char> bits(bytes);
  if (RAND_bytes(bits.data(), static_cast<int>(bits.size())) != 1) throw Error("the system gives no random bytes");
  return hexadecimal(bits);
}

KeyPair new_authority(Duration lifetime) {
  // With a name of its own, another cluster's certificate is reported as foreign and not as forged.
  KeyPair pair = unsigned_pair("Sluice cluster " + random_hexadecimal(8), lifetime);
  sign(pair.certificate.get(), pair,
       {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
        {NID_key_usage, "critical,keyCertSign"},
        {NID_subject_key_identifier, "hash"}});
  return pair;
}

KeyPair new_node(const KeyPair& authority, const std::string& node, Duration lifetime) {
  KeyPair pair = unsigned_pair(node, lifetime);
  X509* certificate = pair.certificate.get();
  const ASN1_TIME* limit = X509_get0_notAfter(authority.certificate.get());
  if (ASN1_TIME_compare(X509_get0_notAfter(certificate), limit) > 0) {
    require(X509_set1_notAfter(certificate, limit) == 1);
  }
  sign(certificate, authority,
       {{NID_basic_constraints, "critical,CA:FALSE"},
        {NID_key_usage, "critical,digitalSignature"},
        {NID_ext_key_usage, "serverAuth,clientAuth"},
        {NID_authority_key_identifier, "keyid"}});
  return pair;
}

Certificate describe(const X509* certificate) {
  Certificate description{.serial = hexadecimal(bytes_in(X509_get0_serialNumber(certificate)))};
  const X509_NAME* subject = X509_get_subject_name(certificate);
  if (const int index = X509_NAME_get_index_by_NID(subject, NID_commonName, -1); index >= 0) {
    const auto name = bytes_in(X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, index)));
    description.node.assign(name.begin(), name.end());
  }
  if (std::tm end{}; ASN1_TIME_to_tm(X509_get0_notAfter(certificate), &end) == 1) {
    constexpr auto latest = std::chrono::floor<std::chrono::seconds>(Duration::max());
    description.expires = TimePoint(std::min(std::chrono::seconds(timegm(&end)), latest));
  }
  return description;
}

int verify_certificate(X509* certificate, X509* authority) {
  const std::unique_ptr<X509_STORE, Release<X509_STORE_free>> store(X509_STORE_new());
  const std::unique_ptr<X509_STORE_CTX, Release<X509_STORE_CTX_free>> check(X509_STORE_CTX_new());
  require(store && check && X509_STORE_add_cert(store.get(), authority) == 1);
  require(X509_STORE_CTX_init(check.get(), store.get(), certificate, nullptr) == 1);
  const bool is_good = X509_verify_cert(check.get()) == 1;
  ERR_clear_error();
  if (is_good) return X509_V_OK;
  const int reason = X509_STORE_CTX_get_error(check.get());
  return reason == X509_V_OK ? X509_V_ERR_UNSPECIFIED : reason;
}

}  // namespace sluice::wire
