#pragma once

// OpenSSL's settings for the cluster's two kinds of TLS connection: between nodes, and to ZooKeeper.

#include <memory>

#include <sluice/actors/cluster/wire/certificates.hpp>

struct ssl_ctx_st;

namespace sluice::wire {

/// Copies share one OpenSSL context. The constructors throw Error.
struct TlsContext {
  /// Between nodes: TLS 1.3, in which each end must show a certificate of the cluster's authority.
  explicit TlsContext(const NodeIdentity& identity);

  /// For a client of a server outside the cluster: TLS 1.2 or later.
  explicit TlsContext(const TlsClientFiles& files);

  Certificate certificate;  ///< this node's; empty in the second case
  std::shared_ptr<ssl_ctx_st> openssl;
};

}  // namespace sluice::wire
