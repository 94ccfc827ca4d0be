#pragma once

// The start of `sluice run --cluster`.

#include <functional>
#include <memory>
#include <optional>

#include <sluice/actors/cluster/coordination/cluster_observer.hpp>
#include <sluice/tools/cluster/cluster_location.hpp>
#include <sluice/tools/cluster/cluster_member.hpp>
#include <sluice/tools/command/run_arguments.hpp>
#include <sluice/tools/command/stop_signals.hpp>

namespace sluice::cluster_tools {

/// Waits as a standby if asked to, chooses the version of the flow to start with, and joins the cluster. Not
/// thread-safe.
class NodeStartup {
 public:
  /// Makes the engine, or throws Error. It may be called again after it has thrown.
  using Start = std::function<void(const Flow& flow, cluster::ClusterLink* cluster)>;

  struct Joined {
    std::unique_ptr<ClusterMember> node;
    operate::Revision revision;
  };

  /// Checks the options and the credentials, or throws Error. Both references must outlive it.
  NodeStartup(const command::RunArguments& arguments, command::StopSignals& signals,
              std::shared_ptr<spdlog::logger> logger);

  /// Waits for ZooKeeper for as long as it takes. Nothing if a signal ends that wait, or a standby is not needed after
  /// all. Throws Error.
  std::optional<Joined> join(const Start& start);

 private:
  void check_may_join();
  std::optional<Joined> stand_by(const Start& start);
  Joined join_now(const Start& start);
  Joined create_with_own_flow(const Start& start);
  Joined start_with(const operate::SharedFlow::Latest& flow, const Start& start, bool publishes = false);
  std::optional<operate::SharedFlow::Latest> last_run_before(std::uint64_t number);
  bool is_forgotten_directory();
  void free_name();
  void log_if_file_differs(const Joined& joined) const;
  void record(const Joined& joined, const operate::Version& version) const;

  const command::RunArguments& arguments_;
  command::StopSignals& signals_;
  const std::shared_ptr<spdlog::logger> logger_;
  const command::ClusterOptions options_;
  const ClusterLocation location_;
  const coordination::ClusterAddress address_;
  std::optional<coordination::ClusterObserver> observer_;
  bool has_locked_ = false;
};

}  // namespace sluice::cluster_tools
