#pragma once

// Writes the primary's state to ZooKeeper in the background, since the engine's actors must not block.

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include <sluice/actors/cluster/coordination/auto_reset_event.hpp>
#include <sluice/actors/cluster/coordination/shared_state.hpp>

namespace sluice::coordination {

/// Takes changes to the SharedState without blocking, and retries them in order until each is stored or refused. All
/// that arrive during one write go into the next. Thread-safe.
class StateWriter {
 public:
  /// Gives the current ZooKeeper session, or throws Outage.
  using Sessions = std::function<std::shared_ptr<ZooKeeper>()>;
  using Answer = std::function<void(std::uint64_t number, bool is_stored)>;

  explicit StateWriter(Sessions sessions) : sessions_(std::move(sessions)) {}

  /// Starts the thread; until then changes are only queued. `answer` must not block.
  void start(Answer answer);
  void stop() { thread_ = {}; }

  /// As ClusterLink::keep_state().
  void store(const Term& term, std::uint64_t number, cluster::StateChanges changes);

  /// The state after all the changes that it has been given. Blocks, and throws as ZooKeeper does.
  cluster::StateRecords read();

 private:
  using Requests = std::map<Term, std::map<std::uint64_t, cluster::StateChanges>>;

  void work(std::stop_token stop);
  void write_pending();

  const Sessions sessions_;
  Answer answer_;
  AutoResetEvent wakeup_;

  std::mutex mutex_;
  Requests pending_;

  std::mutex working_;
  Requests in_progress_;
  SharedState state_;
  std::jthread thread_;
};

}  // namespace sluice::coordination
