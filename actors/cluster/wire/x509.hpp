#pragma once

// A cluster's certificates as OpenSSL's objects. Failures throw Error.

#include <string>

#include <sluice/actors/cluster/wire/certificates.hpp>
#include <sluice/flows/net/openssl.hpp>

namespace sluice::wire {

/// A certificate and its private key.
struct KeyPair {
  std::string certificate_pem() const;
  std::string key_pem() const;

  net::Certificate certificate;
  net::PrivateKey key;
};

/// Two lower-case digits for each byte.
std::string random_hexadecimal(std::size_t bytes);

KeyPair new_authority(Duration lifetime);

/// Good for both ends of a connection, and for no longer than the authority is.
KeyPair new_node(const KeyPair& authority, const std::string& node, Duration lifetime);

Certificate describe(const X509* certificate);

/// X509_V_OK, or why the authority does not make the certificate valid now.
int verify_certificate(X509* certificate, X509* authority);

}  // namespace sluice::wire
