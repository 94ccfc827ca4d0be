#pragma once

// The engine's side of a cluster: it passes messages to the transfer actors, and changes the store when the node
// becomes the primary, stops being it, or drains.

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <set>

#include <sluice/actors/cluster/cluster_link.hpp>
#include <sluice/actors/cluster/engine_control.hpp>
#include <sluice/actors/cluster/transfer/transfer_addresses.hpp>
#include <sluice/actors/runtime/runtime.hpp>

namespace sluice::cluster {

/// One for each engine: it outlasts every FlowInstance. Thread-safe unless stated.
class Membership final : public ClusterNode, public runtime::ClusterRole {
 public:
  Membership(ClusterLink& link, EngineControl& engine) : link_(link), engine_(engine) {}

  void receive(MemberId from, std::string message) override;
  void set_view(ClusterView view) override;
  void on_state_stored(std::uint64_t number, bool is_stored) override;
  std::map<MemberId, PeerTraffic> traffic() const override;
  void lead(const StateRecords& state) override;
  void follow() override;
  DrainProgress continue_drain() override;

  // For the FlowInstance, while nothing runs.

  /// Joins, the first time. Throws Error if the store holds the work of another membership.
  void join(store::Store& store, const std::string& directory_identity);

  /// Brings the store in line with the view and with what was asked for. `is_running` tells of a processor whether it
  /// has an actor just now.
  void reconcile(runtime::Runtime& runtime, const std::function<bool(const std::string&)>& is_running);

  /// Messages reach the actors only between these two.
  void attach(const TransferAddresses& actors);
  void detach(const TransferAddresses& actors);

  // For the actors.

  ClusterLink& link() const { return link_; }
  std::shared_ptr<const ClusterView> view() const;
  std::string name_of(MemberId member) const;

  Term term() const override { return term_; }
  Term led_term() const override { return led_; }
  bool holds_lease(const Term& term) const override { return link_.holds_lease(term); }
  bool is_leaving() const override { return is_leaving_; }

  void count_sent(MemberId to, std::uint64_t flowfiles);
  void count_received(MemberId from, std::uint64_t flowfiles);
  void set_unconfirmed(MemberId to, std::uint64_t messages);
  void set_trouble(MemberId with, std::string trouble);

 private:
  std::string unfinished_work();

  ClusterLink& link_;
  EngineControl& engine_;
  MemberId self_ = 0;
  std::atomic<Term> term_{};
  std::atomic<Term> led_{};
  std::atomic<bool> is_leaving_ = false;

  // For reconcile(), under the EngineSupervisor's lock.
  StateRecords state_;  ///< of the processors that have not adopted theirs yet
  bool is_drain_requested_ = false;
  std::optional<std::string> drain_record_;

  std::atomic<std::uint32_t> reconciled_term_ = 0;
  std::atomic<bool> must_stop_leading_ = false;

  mutable std::mutex mutex_;  ///< guards all below
  std::shared_ptr<const ClusterView> view_;
  const TransferAddresses* actors_ = nullptr;
  std::map<MemberId, PeerTraffic> traffic_;
};

/// For an engine outside any cluster. Throws Error if the store is a member's that has not left.
void clear_former_membership(store::Store& store);

}  // namespace sluice::cluster
