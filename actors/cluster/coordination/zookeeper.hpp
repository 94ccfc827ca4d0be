#pragma once

// A blocking C++ interface to ZooKeeper's C client, with time limits and a cache of watched znodes.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/actors/cluster/wire/certificates.hpp>
#include <sluice/flows/base/units.hpp>
#include <sluice/flows/net/address.hpp>

namespace sluice::coordination {

/// Where a cluster's znodes are, and the credentials for them.
struct ClusterAddress {
  std::string hosts;
  std::string name;  ///< its znodes are under /NAME
  std::string secret;
  std::optional<wire::TlsClientFiles> tls;  ///< nothing for plain TCP

  /// Reads `HOSTS/NAME`. Throws Error.
  static ClusterAddress parse(std::string_view text);

  std::vector<net::HostPort> servers() const;

  /// Without the secret.
  std::string text() const { return hosts + "/" + name; }
};

/// One session with ZooKeeper, confined to a cluster's znodes: paths are relative to its own znode, such as `/roster`.
/// Thread-safe.
///
/// A call throws Outage if no answer comes, and a write may then have happened or not. It throws Error if the secret
/// is wrong. The session outlasts a lost connection if the server lets it, but is of no use once it has expired.
class ZooKeeper {
 public:
  /// A request may have 1 MB in all, unless the server has been told otherwise.
  static constexpr std::size_t max_data_bytes = 1'000'000;
  static constexpr std::int32_t any_version = -1;

  struct Znode {
    std::string data;
    std::int32_t version = 0;
    std::int64_t session = 0;  ///< that owns it, if it is ephemeral
  };
  /// Null if there is none.
  using Found = std::shared_ptr<const Znode>;

  struct Operation {
    enum class Kind { check, set, remove, create, create_ephemeral };

    Kind kind;
    std::string path;
    std::int32_t version = any_version;
    std::string data;
  };

  /// Starts to connect. `on_change` is called, and must neither block nor call this, when the connection comes or goes
  /// and when something that was watched has changed.
  ZooKeeper(ClusterAddress address, Duration timeout, std::function<void()> on_change = {});
  /// Ends the session and its ephemeral nodes, if it is connected.
  ~ZooKeeper();

  const ClusterAddress& address() const;

  /// Throws Outage if it is not connected by then, or when `gives_up` returns true.
  void await_connection(Duration limit, const std::function<bool()>& gives_up = {});

  /// A message that ZooKeeper does not answer, with what is known of the cause.
  std::string why_unreachable() const;

  bool is_connected() const;
  bool has_expired() const;
  std::int64_t session() const;

  /// The one that the server has granted.
  Duration timeout() const;

  /// From now on no call waits for longer than until `grace` is over.
  void limit_waits(Duration grace);

  /// Makes the cluster's own znode and those above it, and applies the operations in the same write. Does nothing if it
  /// is there.
  void create_root(std::vector<Operation> operations);

  /// Whether only those who know a secret have any right to the cluster's own znode, which must be there.
  bool is_closed_to_others();

  /// Reads that follow see every write that any client has had confirmed.
  void sync();

  Found read(const std::string& path);

  /// These ask the server only the first time, and after it has told of a change.
  Found watched(const std::string& path);
  std::vector<std::string> watched_children(const std::string& path);

  std::vector<std::string> children(const std::string& path);

  /// All or none. Returns false if a version differs, or a znode is missing or in the way.
  [[nodiscard]] bool commit(const std::vector<Operation>& operations);

 private:
  class Client;
  std::unique_ptr<Client> client_;
};

}  // namespace sluice::coordination
