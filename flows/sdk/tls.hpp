#pragma once

// TLS contexts for clients and servers, and the reading of key and certificate files.

#include <sluice/flows/net/key_files.hpp>
#include <sluice/flows/net/tls.hpp>
#include <sluice/flows/sdk/service.hpp>

namespace sluice {

/// The kind of service that a property such as `SSL Context Service` names. A processor declares the property with
/// `.service = TlsProvider::kind`, and gets the service from `Setup::service<TlsProvider>()`. Thread-safe.
class TlsProvider : public Service {
 public:
  static constexpr const char* kind = "SSL context";

  /// Reads the key files. Throws Error. Do not call it in a processor's constructor, since validation reads no keys.
  virtual net::TlsSettings load() const = 0;

  void check(Environment& /*environment*/) const override { load(); }
};

}  // namespace sluice
