#pragma once

// The cluster's share of a node's troubles, which `sluice cluster status` and `/health` show.

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace spdlog {
class logger;
}

namespace sluice::cluster {

/// What keeps a node from working in its cluster, one text for each cause. Each is logged when it changes, and not at
/// every retry. Thread-safe.
class NodeTroubles {
 public:
  enum class Cause { zookeeper, flow, role };

  /// `on_change` must neither block nor call this.
  NodeTroubles(std::shared_ptr<spdlog::logger> logger, std::function<void(std::vector<std::string>)> on_change)
      : logger_(std::move(logger)), on_change_(std::move(on_change)) {}

  /// An empty text clears the trouble.
  void set(Cause cause, const std::string& text);

  std::vector<std::string> all() const;

 private:
  std::vector<std::string> texts() const;

  const std::shared_ptr<spdlog::logger> logger_;
  const std::function<void(std::vector<std::string>)> on_change_;
  mutable std::mutex mutex_;
  std::map<Cause, std::string> texts_;
};

}  // namespace sluice::cluster
