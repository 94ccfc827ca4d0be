#pragma once

// A running node's presence in ZooKeeper, and the election of the primary.

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include <sluice/actors/cluster/coordination/auto_reset_event.hpp>
#include <sluice/actors/cluster/coordination/cluster_registry.hpp>
#include <sluice/actors/cluster/coordination/primary_lease.hpp>

namespace sluice::coordination {

/// Keeps one node registered, on a thread of its own, and opens a new ZooKeeper session whenever one expires. It owns
/// the node's ephemeral znode, takes part in elections, renews the primary's lease, and keeps a snapshot up to date.
/// Thread-safe.
///
/// The primary is whoever has made the ephemeral `/primary`, in one write with the next term. ZooKeeper removes that
/// no sooner than a session timeout after it last heard from the owner. So a write that the owner began at some moment,
/// and that found the term unchanged, gives it a lease for two thirds of the timeout from then.
class MemberSession {
 public:
  struct Options {
    ClusterAddress address;
    std::string name;
    Duration session_timeout;
    /// The snapshot, the lease, trouble() or expulsion() may have changed. It must not block.
    std::function<void()> on_change;
  };

  /// Connects, and creates the cluster if there is none. Throws Error.
  explicit MemberSession(Options options);
  /// Calls leave().
  ~MemberSession();

  /// Registers as the member that has this data directory, whose lock must be held. If another process is registered as
  /// that member, this waits for its session to expire, or until `gives_up` returns true. Throws Error. Afterwards the
  /// snapshot has a term.
  MemberId join(const std::string& directory, MemberInfo info, const std::function<bool()>& gives_up = {});

  /// From now on it may be elected. Until then it becomes the primary only in a new cluster, or if it was the primary
  /// before a restart.
  void become_candidate();

  /// Lets another node be elected. The lease of a draining primary ends once there is a candidate; call this when its
  /// processors have stopped.
  void resign(const Term& term);

  /// Tells the others that it has stopped, and ends the session. It takes only a moment, also without ZooKeeper.
  void leave();

  /// Null until it has joined.
  std::shared_ptr<const ClusterSnapshot> snapshot() const;
  const PrimaryLease& lease() const { return lease_; }

  /// The current ZooKeeper session. Throws Outage if there is none.
  std::shared_ptr<ZooKeeper> session() const;

  /// These do not block. The thread writes the change to ZooKeeper as soon as it can.
  void edit_info(const std::function<void(MemberInfo&)>& edit);
  void edit_report(const std::function<void(MemberReport&)>& edit);

  /// For the next session.
  void set_session_timeout(Duration timeout) { session_timeout_ = timeout; }

  /// Why it has no connection to ZooKeeper, or empty.
  std::string trouble() const;

  /// Why this process can never again be the member, or empty.
  std::string expulsion() const;

 private:
  std::shared_ptr<ZooKeeper> open_session();
  bool register_member(ZooKeeper& zookeeper);
  void run(std::stop_token stop);
  std::optional<Duration> maintain();
  std::optional<Duration> maintain_lease(ZooKeeper& zookeeper, const ClusterSnapshot& snapshot);
  void write_info_and_report(ZooKeeper& zookeeper);
  void set_trouble(std::string trouble);

  const Options options_;
  std::atomic<Duration> session_timeout_;
  std::atomic<bool> is_candidate_ = false;
  std::atomic<std::uint32_t> resigned_term_ = 0;
  PrimaryLease lease_;
  AutoResetEvent wakeup_;

  // For join(), and then the thread.
  std::string directory_;
  std::string cluster_;
  MemberId self_ = 0;
  std::int64_t registered_session_ = 0;
  std::optional<Duration> disconnected_since_;
  Duration next_renewal_{};
  std::optional<MemberReport> written_report_;

  mutable std::mutex mutex_;
  std::shared_ptr<const ClusterSnapshot> snapshot_;
  MemberInfo info_;
  MemberReport report_;
  std::string trouble_;
  std::string expulsion_;
  bool is_leaving_ = false;
  std::shared_ptr<ZooKeeper> session_;
  std::jthread thread_;
};

}  // namespace sluice::coordination
