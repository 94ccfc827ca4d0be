#pragma once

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

/// Keeps one node's place in a cluster, through as many sessions as it takes: its ephemeral node, its part in
/// elections, the primary's lease and a survey that is up to date. Thread-safe.
///
/// The primary is whoever has made the ephemeral `/primary`, in one write with the next term. ZooKeeper removes that
/// no sooner than a session timeout after it last heard from the owner. So a write that the owner began at some moment,
/// and that found the term unchanged, lets it be sure for two thirds of the timeout from then.
class MemberSession {
 public:
  struct Options {
    ClusterAddress address;
    std::string name;
    Duration session_timeout;
    /// The survey, the lease, trouble() or expulsion() may have changed. It must not block.
    std::function<void()> on_change;
  };

  /// Connects, and founds the cluster if there is none. Throws Error.
  explicit MemberSession(Options options);
  /// Leaves.
  ~MemberSession();

  /// Takes the directory's place; its lock must be held. If a process somewhere else has that place, this waits for
  /// its session to expire, or until `gives_up` says so. Throws Error. Afterwards the survey has a term.
  MemberId join(const std::string& directory, MemberInfo card, const std::function<bool()>& gives_up = {});

  /// From now on it may be elected. Until then it only founds the first term, or keeps the primary's place.
  void become_candidate();

  /// Lets another be elected. The lease of a draining primary ends once there is a candidate; call this when its
  /// processors have stopped.
  void resign(const Term& term);

  /// Tells the others that it has stopped, and ends the session. It takes only a moment, also without ZooKeeper.
  void leave();

  /// Null until it has joined.
  std::shared_ptr<const ClusterSnapshot> snapshot() const;
  const PrimaryLease& lease() const { return lease_; }

  /// The session of the moment. Throws Outage if there is none.
  std::shared_ptr<ZooKeeper> session() const;

  /// These reach ZooKeeper as soon as they can.
  void edit_info(const std::function<void(MemberInfo&)>& edit);
  void edit_report(const std::function<void(MemberReport&)>& edit);

  /// For the next session.
  void set_session_timeout(Duration timeout) { session_timeout_ = timeout; }

  /// Why it is out of touch with ZooKeeper, or empty.
  std::string trouble() const;

  /// Why this process can never again be the member, or empty.
  std::string expulsion() const;

 private:
  std::shared_ptr<ZooKeeper> open_session();
  bool take_place(ZooKeeper& zookeeper);
  void keep(std::stop_token stop);
  std::optional<Duration> tend();
  std::optional<Duration> tend_primacy(ZooKeeper& zookeeper, const ClusterSnapshot& survey);
  void write_card_and_report(ZooKeeper& zookeeper);
  void set_trouble(std::string trouble);

  const Options options_;
  std::atomic<Duration> session_timeout_;
  std::atomic<bool> stands_ = false;
  std::atomic<std::uint32_t> resigned_term_ = 0;
  PrimaryLease lease_;
  AutoResetEvent bell_;

  // For join(), and then the thread.
  std::string directory_;
  std::string cluster_;
  MemberId self_ = 0;
  std::int64_t placed_session_ = 0;
  std::optional<Duration> out_of_touch_since_;
  Duration next_renewal_{};
  std::optional<MemberReport> written_report_;

  mutable std::mutex mutex_;
  std::shared_ptr<const ClusterSnapshot> survey_;
  MemberInfo card_;
  MemberReport report_;
  std::string trouble_;
  std::string expulsion_;
  bool is_leaving_ = false;
  std::shared_ptr<ZooKeeper> session_;
  std::jthread thread_;
};

}  // namespace sluice::coordination
