#pragma once

// Reads keys and certificates from PEM and PKCS12 files. Each function throws Error, and no message shows a password or
// a key.

#include <string>

#include <sluice/flows/net/tls.hpp>

namespace sluice::net {

/// Bytes, and what messages call them.
struct KeyFile {
  static KeyFile read(const std::string& property, const std::string& path);

  std::string name;
  std::string bytes;
};

/// These set TlsSettings::key and TlsSettings::chain.
void load_pem_identity(TlsSettings& settings, const KeyFile& key, const std::string& password, const KeyFile& chain);
void load_pkcs12_identity(TlsSettings& settings, const KeyFile& store, const std::string& password);

/// These return TlsSettings::authorities.
std::string pem_authorities(const KeyFile& file);
std::string pkcs12_authorities(const KeyFile& store, const std::string& password);

/// What to tell someone whose store is in one of Java's own formats.
std::string conversion_advice(const std::string& path, const std::string& type);

}  // namespace sluice::net
