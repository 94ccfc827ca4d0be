#include <spdlog/logger.h>

#include <sluice/flows/base/text.hpp>
#include <sluice/storage/store/data_directory.hpp>
#include <sluice/tools/cluster/standby.hpp>

namespace sluice::cluster_tools {
namespace {

/// Neither a signal nor the end of another's lock can ring a bell. A look asks ZooKeeper nothing unless it has news.
constexpr Duration look_interval = std::chrono::milliseconds(250);

enum class Finding { taken, vacant, left };

struct Look {
  Finding finding = Finding::taken;
  std::string waits_for;
};

Look look_at(const coordination::ClusterSnapshot& survey, const std::string& node, const std::string& data_directory) {
  const std::optional<MemberId> member = survey.member_list.find(node);
  if (!member) return {.waits_for = "it has not joined yet"};
  const coordination::MemberList::Entry& entry = survey.member_list.members.at(*member);
  FileSystem files;
  const bool is_its_own = store::data_directory_identity(files, data_directory) == entry.directory;
  if (entry.departure) return is_its_own ? Look{Finding::left} : Look{.waits_for = "it has not joined again yet"};
  if (!is_its_own) return {.waits_for = fmt::format("{} is not its data directory just now", data_directory)};
  if (survey.live.contains(*member)) return {.waits_for = "it is running"};
  if (store::DirectoryLock::is_held(data_directory, files))
    return {.waits_for = "it has lost its session, but its data directory is still locked"};
  return {Finding::vacant};
}

}  // namespace

bool await_takeover(coordination::ClusterObserver& lookout, const std::string& node, const std::string& data_directory,
                    command::StopSignals& signals, spdlog::logger& logger) {
  for (std::string said; !signals.requested(); lookout.await_change(look_interval)) {
    Look look;
    try {
      look = look_at(lookout.registry().snapshot(), node, data_directory);
    } catch (const Exception& error) {
      look.waits_for = error.what();
    }
    if (look.finding == Finding::vacant) return true;
    if (look.finding == Finding::left) {
      logger.info("{} has left the cluster, and needs no standby", node);
      return false;
    }
    if (std::exchange(said, look.waits_for) != look.waits_for)
      logger.info("standing by for {}: {}", node, printable(look.waits_for));
  }
  return false;
}

}  // namespace sluice::cluster_tools
