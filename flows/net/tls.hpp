#pragma once

// TLS for clients and servers: the keys and trusted certificates of one end, and what the other end's certificate says.

#include <memory>
#include <string>
#include <string_view>
#include <vector>

struct ssl_ctx_st;
struct ssl_st;
struct x509_st;

namespace sluice::net {

/// `any` is 1.2 or later.
enum class TlsVersion { any, v1_2, v1_3 };

/// Who one end of a connection is and whom it trusts, as PEM text.
struct TlsSettings {
  std::string key;          ///< not encrypted; empty if this end has no identity
  std::string chain;        ///< the key's certificate first
  std::string authorities;  ///< if empty, a client trusts the system's
  TlsVersion version = TlsVersion::any;
};

enum class ClientCertificate { none, wanted, required };

/// Throws Error if the settings lack what a server needs.
std::shared_ptr<ssl_ctx_st> server_context(const TlsSettings& settings, ClientCertificate client);

/// It checks the server's certificate. Throws Error if the settings are of no use.
std::shared_ptr<ssl_ctx_st> client_context(const TlsSettings& settings);

/// What the other end's certificate says.
struct PeerIdentity {
  struct AlternativeName {
    int type;  ///< as X.509 numbers them: 2 for DNS, 7 for an address
    std::string name;
  };

  std::string subject;  ///< such as `CN=a, O=b`; empty if it showed none
  std::string issuer;
  std::string compact_subject;  ///< `CN=a,O=b`
  std::vector<AlternativeName> alternative_names;
};

PeerIdentity peer_identity(const ssl_st* connection);
std::vector<PeerIdentity::AlternativeName> alternative_names(const x509_st* certificate);

}  // namespace sluice::net
