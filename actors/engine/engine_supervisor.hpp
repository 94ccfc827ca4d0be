#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include <sluice/actors/cluster/membership.hpp>
#include <sluice/actors/engine/flow_instance.hpp>

namespace sluice::engine {

/// The engine's own actor, which outlives the others. When one of them crashes or a commit fails, it drops them all
/// with whatever ran ahead of the disk, and starts anew from what is committed. Its public methods other than on() are
/// for the engine's callers, and thread-safe.
class EngineSupervisor final : public cluster::EngineControl {
 public:
  struct Failed {
    std::string reason;
  };
  struct Closed {};

  EngineSupervisor(Flow flow, const EngineOptions& options, Environment& environment, metrics::BulletinLog& journal);
  EngineSupervisor(const EngineSupervisor&) = delete;
  EngineSupervisor& operator=(const EngineSupervisor&) = delete;
  ~EngineSupervisor() override;

  /// Starts the flow, or throws. Call it once, before all else.
  void start();

  /// No other can open the store while the result lives. Throws Outage if it is not open.
  std::shared_ptr<FlowInstance> instance();

  /// Submits a transaction that holds flowfiles from outside.
  void accept(const std::function<transactions::Transaction(FlowInstance&)>& make);

  /// Restarts the processors that `restarts` picks, and fits the store anew. `at_rest` is called in between. Throws
  /// Outage, having changed nothing, if the flow does not come to rest.
  void restart_processors(const std::function<bool(const Node&)>& restarts,
                          const std::function<void()>& at_rest) override;

  /// See Engine for these.
  cluster::ClusterNode* cluster_node() { return membership_.get(); }
  void notify(Notification notification);
  bool settle(bool flush, std::optional<Duration> timeout);
  bool free_space(std::optional<Duration> timeout);
  void set_running(std::string_view processor, bool running);
  void run_once(std::string_view processor);
  void terminate(std::string_view processor);
  Reloaded reload(Flow next);
  std::shared_ptr<store::Store> store_to_repair(std::string_view processor);
  Statistics statistics() override;
  /// The part of the statistics that troubles() reads, which is much cheaper to take.
  Statistics health();
  std::shared_ptr<const store::Store> store_to_read() override {
    const std::shared_ptr<FlowInstance> running = instance();
    return {running, &running->runtime().store};
  }
  std::optional<std::string> wake_claiming_sources() override { return instance()->wake_claiming_sources(); }
  const metrics::FlowMetrics& metrics() const { return meters_; }
  std::optional<std::string> failure();
  std::vector<Trouble> troubles(const Statistics& now);
  void stop(bool commit);

  void on(const Failed& failed);
  void on(Closed);
  void on(host::Due);

 private:
  class PauseGuard;

  Statistics with_actor_state(Statistics statistics);
  void open(Processors processors);
  void try_again();
  std::shared_ptr<FlowInstance> troupe_in_step();
  void check_data_directory() const;
  void adopt(Flow next);
  void reopen_with(Flow next);
  std::size_t node_named(std::string_view name) const;

  Flow flow_;  ///< changed under both `changing_` and `mutex_`
  QueueRenames renamed_;
  metrics::FlowMetrics meters_;
  host::ActorSystem system_;
  host::ActorGroup stage_;
  host::Mailbox mailbox_{stage_, host::Thread::dedicated};
  host::Address<EngineSupervisor> self_{*this, mailbox_};
  std::unique_ptr<cluster::Membership> membership_;
  EngineContext company_;

  std::atomic<std::uint64_t> settled_ticket_ = 0;
  std::atomic<std::uint64_t> unsynced_inputs_ = 0;
  std::atomic<std::uint64_t> failed_troupes_ = 0;
  std::atomic<bool> has_failed_ = false;  ///< the latest troupe
  std::atomic<bool> has_given_up_ = false;
  std::atomic<bool> has_rested_ = false;
  std::atomic<bool> is_reopening_ = false;    ///< the troupe is closing, and not because it failed
  std::atomic<bool> is_out_of_step_ = false;  ///< the troupe's actors are not those of the flow, so it takes no orders
  std::atomic<bool> is_stopping_ = false;
  std::mutex stopping_;        ///< taken before `changing_`
  std::timed_mutex changing_;  ///< for whoever tells the troupe what to do; taken before `mutex_`

  std::mutex mutex_;  ///< guards all below
  std::shared_ptr<FlowInstance> troupe_;
  std::shared_ptr<FlowInstance> closed_;  ///< while someone still reads its store
  ProcessorNames stopped_;
  IdleDetector::Settle request_{0, false};
  bool is_stopped_ = false;
  bool has_dropped_inputs_ = false;
  std::string reason_;
  std::size_t failures_ = 0;  ///< in a row
  TimePoint opened_;
  std::optional<std::string> identity_;  ///< of the data directory
};

}  // namespace sluice::engine
