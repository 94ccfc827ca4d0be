#pragma once

// Access to a cluster in ZooKeeper for a process that is not a member: a command, a standby, or a node that is about to
// start.

#include <functional>
#include <memory>

#include <sluice/actors/cluster/coordination/auto_reset_event.hpp>
#include <sluice/actors/cluster/coordination/cluster_registry.hpp>

namespace sluice::coordination {

/// Owns a ZooKeeper session, and replaces it when needed. Not thread-safe.
class ClusterObserver {
 public:
  /// Throws Outage if ZooKeeper does not answer within a few seconds, or before `gives_up` returns true. Throws Error
  /// if it refuses the secret.
  explicit ClusterObserver(const ClusterAddress& address, const std::function<bool()>& gives_up = {});

  /// Valid until the next call. It opens a new session if the last has expired, and throws Outage if it cannot.
  ClusterRegistry registry();

  /// Returns when something that was read may have changed, or after `limit`.
  void await_change(std::optional<Duration> limit) { wakeup_.wait(limit); }

 private:
  void open(ClusterAddress address);

  AutoResetEvent wakeup_;
  std::unique_ptr<ZooKeeper> zookeeper_;
  std::chrono::steady_clock::time_point last_contact_;
};

}  // namespace sluice::coordination
