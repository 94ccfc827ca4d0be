#pragma once

#include <functional>
#include <memory>

#include <sluice/actors/cluster/coordination/auto_reset_event.hpp>
#include <sluice/actors/cluster/coordination/cluster_registry.hpp>

namespace sluice::coordination {

/// For one who looks at a cluster without being a member: a command, a standby, or a node that is about to start.
/// Not thread-safe.
class ClusterObserver {
 public:
  /// Throws Outage if ZooKeeper does not answer within a few seconds, or before `gives_up` says so. Throws Error if it
  /// refuses the secret.
  explicit ClusterObserver(const ClusterAddress& address, const std::function<bool()>& gives_up = {});

  /// Valid until the next call. It opens a new session if the last is of no more use, and throws Outage if it cannot.
  ClusterRegistry registry();

  /// Returns when something that was read may have changed, or after `limit`.
  void await_change(std::optional<Duration> limit) { bell_.wait(limit); }

 private:
  void open(ClusterAddress address);

  AutoResetEvent bell_;
  std::unique_ptr<ZooKeeper> zookeeper_;
  std::chrono::steady_clock::time_point last_contact_;
};

}  // namespace sluice::coordination
