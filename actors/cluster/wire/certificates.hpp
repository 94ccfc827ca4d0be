#pragma once

// A cluster's credentials on disk: its certificate authority, the nodes' certificates and keys, and the secret for
// ZooKeeper.

#include <array>
#include <chrono>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sluice/flows/base/units.hpp>

namespace sluice::wire {

/// What Sluice needs to know of a node's X.509 certificate.
struct Certificate {
  std::string node;
  std::string serial;  ///< in lower-case hexadecimal
  TimePoint expires;

  bool operator==(const Certificate&) const = default;
};

/// A node's files as they were at one moment, in PEM, checked against each other.
struct NodeIdentity {
  Certificate certificate;
  std::string authority_pem;
  std::string certificate_pem;
  std::string key_pem;
};

/// The paths of a TLS client's PEM files.
struct TlsClientFiles {
  std::string authorities;  ///< empty for the system's
  std::string certificate;  ///< both empty if it has none to show
  std::string key;
};

/// Throws Error unless it is 1 to 64 letters, digits, `.`, `_` and `-`, and not `ca` or `zookeeper-ca`.
void check_node_name(std::string_view node);

/// The directory of `--certs`. A node needs `ca.pem`, `zookeeper.secret`, `<node>.pem` and `<node>.key`. The
/// authority's directory has `ca.key` too, and in `issued.txt` every certificate that it has signed.
///
/// Each call reads the files anew, and each file is replaced atomically. Failures throw Error.
class CredentialsDirectory {
 public:
  static constexpr std::string_view default_path = "sluice-cluster";
  static constexpr Duration node_lifetime = std::chrono::days(5 * 365);

  explicit CredentialsDirectory(std::string path) : path_(std::move(path)) {}

  const std::string& path() const { return path_; }

  /// Whether either of its files is there.
  bool has_authority() const;
  bool has_certificate(const std::string& node) const;

  /// Makes the directory, the authority and the secret for ZooKeeper. Throws if there is an authority already.
  void make_authority() const;

  /// Gives the node a new key and certificate, in place of any that it has. Earlier ones stay valid until revoked.
  Certificate issue(const std::string& node, Duration lifetime = node_lifetime) const;

  /// All that the authority has signed for the node, oldest first: all but the last are superseded. Throws if this is
  /// not the authority's directory.
  std::vector<Certificate> issued(const std::string& node) const;

  /// Throws if a file is missing or damaged, or the certificate is expired, foreign, another node's or not the key's.
  NodeIdentity identity(const std::string& node) const;
  Certificate verify(const std::string& node) const { return identity(node).certificate; }

  /// The paths of what identity() reads.
  std::array<std::string, 3> identity_files(const std::string& node) const;

  /// The password for ZooKeeper's digest authentication.
  std::string zookeeper_secret() const;

  /// For TLS to ZooKeeper. The authorities are `zookeeper-ca.pem`, if that is there. The certificate is the first of
  /// these that is there with its key: `zookeeper-client.pem`, that of `node`, which may be empty, and any node's.
  TlsClientFiles zookeeper_tls_files(const std::string& node) const;

 private:
  std::string file(std::string_view name) const;

  /// `advice` is what to do if the file is missing.
  std::string read(std::string_view name, std::string_view advice) const;
  void write(std::string_view name, std::string_view bytes, unsigned permissions) const;

  std::string path_;
};

}  // namespace sluice::wire
