#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include <sluice/actors/cluster/coordination/auto_reset_event.hpp>
#include <sluice/actors/cluster/coordination/shared_state.hpp>

namespace sluice::coordination {

/// Takes changes to the SharedState without blocking, and tries them in their order until each has an answer. All
/// that gathers during one write goes into the next. Thread-safe.
class StateWriter {
 public:
  /// Gives the session of the moment, or throws Outage.
  using Sessions = std::function<std::shared_ptr<ZooKeeper>()>;
  using Answer = std::function<void(std::uint64_t number, bool is_kept)>;

  explicit StateWriter(Sessions sessions) : sessions_(std::move(sessions)) {}

  /// Until then changes only gather. `answer` must not block.
  void start(Answer answer);
  void stop() { thread_ = {}; }

  /// As ClusterLink::keep_state().
  void store(const Term& term, std::uint64_t number, cluster::StateChanges changes);

  /// The state after all the changes that it has been given. Blocks, and throws as ZooKeeper does.
  cluster::StateRecords read();

 private:
  using Requests = std::map<Term, std::map<std::uint64_t, cluster::StateChanges>>;

  void work(std::stop_token stop);
  void settle();

  const Sessions sessions_;
  Answer answer_;
  AutoResetEvent bell_;

  std::mutex mutex_;
  Requests asked_;

  std::mutex working_;
  Requests in_hand_;
  SharedState state_;
  std::jthread thread_;
};

}  // namespace sluice::coordination
