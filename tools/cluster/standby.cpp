#include <spdlog/logger.h>

#include <sluice/flows/base/text.hpp>
#include <sluice/storage/store/data_directory.hpp>
#include <sluice/tools/cluster/standby.hpp>

namespace sluice::cluster_tools {
namespace {

/// Nothing wakes this thread for a signal or for the release of the lock, so it polls. ZooKeeper is asked only after a
/// watched znode has changed.
constexpr Duration poll_interval = std::chrono::milliseconds(250);

enum class NodeState { in_use, free, left };

struct Observation {
  NodeState state = NodeState::in_use;
  std::string waits_for;
};

Observation observe(const coordination::ClusterSnapshot& snapshot, const std::string& node,
                    const std::string& data_directory) {
  const std::optional<MemberId> member = snapshot.member_list.find(node);
  if (!member) return {.waits_for = "it has not joined yet"};
  const coordination::MemberList::Entry& entry = snapshot.member_list.members.at(*member);
  FileSystem files;
  const bool is_its_own = store::data_directory_identity(files, data_directory) == entry.directory;
  if (entry.departure)
    return is_its_own ? Observation{NodeState::left} : Observation{.waits_for = "it has not joined again yet"};
  if (!is_its_own) return {.waits_for = fmt::format("{} is not its data directory just now", data_directory)};
  if (snapshot.live.contains(*member)) return {.waits_for = "it is running"};
  if (store::DirectoryLock::is_held(data_directory, files))
    return {.waits_for = "it has lost its session, but its data directory is still locked"};
  return {NodeState::free};
}

}  // namespace

bool await_takeover(coordination::ClusterObserver& observer, const std::string& node, const std::string& data_directory,
                    command::StopSignals& signals, spdlog::logger& logger) {
  for (std::string last_logged; !signals.requested(); observer.await_change(poll_interval)) {
    Observation observation;
    try {
      observation = observe(observer.registry().snapshot(), node, data_directory);
    } catch (const Exception& error) {
      observation.waits_for = error.what();
    }
    if (observation.state == NodeState::free) return true;
    if (observation.state == NodeState::left) {
      logger.info("{} has left the cluster, and needs no standby", node);
      return false;
    }
    if (std::exchange(last_logged, observation.waits_for) != observation.waits_for)
      logger.info("standing by for {}: {}", node, printable(observation.waits_for));
  }
  return false;
}

}  // namespace sluice::cluster_tools
