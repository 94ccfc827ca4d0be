#pragma once

// What the API may know of the cluster that this node is in.

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <sluice/actors/cluster/cluster_link.hpp>
#include <sluice/actors/cluster/wire/links.hpp>
#include <sluice/flows/base/units.hpp>

namespace sluice::cluster {

/// Thread-safe.
class Peers {
 public:
  /// A member that has not left, as this node knows it.
  struct Status {
    std::string name;
    bool is_self = false;
    bool is_primary = false;
    bool is_connected = false;
    bool is_draining = false;
    std::uint64_t flow_version = 0;  ///< the one that it runs, or last ran
    std::string address;             ///< where the other nodes reach it
    std::string page;                ///< the URL of its web UI, or empty
    std::optional<TimePoint> last_heard;
    wire::Links::Traffic link;  ///< between this node and it
    PeerTraffic traffic;        ///< the same
  };

  virtual ~Peers() = default;

  /// As in `--cluster HOSTS/NAME`.
  virtual std::string cluster_name() const = 0;

  /// By name.
  virtual std::vector<Status> nodes() const = 0;

  /// What keeps this node from working in the cluster just now, such as a lost connection to ZooKeeper.
  virtual std::vector<std::string> troubles() const = 0;

  /// `answer` is called, on a thread that may block, when a node calls ask_all(). Null ends that, and waits for a call
  /// that is under way.
  virtual void answer_with(std::function<std::string(const std::string& question)> answer) = 0;

  /// The answers of the other connected nodes that come in time, by name. Blocks.
  virtual std::map<std::string, std::string> ask_all(const std::string& question, Duration timeout) = 0;
};

}  // namespace sluice::cluster
