#pragma once

#include <atomic>
#include <cstddef>
#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include <sluice/actors/transactions/queue_state.hpp>
#include <sluice/flows/session/flow.hpp>

namespace sluice::commit {

/// Decides when the ports of each ExclusiveGroup may run. The committer drives it, because the places' totals are
/// consistent only between two of its transactions.
class GroupConcurrencyGate {
 public:
  /// `on_open` is told of a node that has been given a pass.
  GroupConcurrencyGate(const Flow& flow, const transactions::QueueStates& places,
                       std::function<void(std::size_t node)> on_open);

  /// A pass is good for one run, and the node's actor takes it by clearing it. Null if the node needs none.
  std::atomic<bool>* permit_of(std::size_t node);

  /// Whether the node's runs take one flowfile each.
  bool takes_one_flowfile(std::size_t node) const;

  /// After each transaction, with its node, and once at the start.
  void update(std::optional<std::size_t> node);

 private:
  struct Port {
    std::size_t node;
    std::vector<const transactions::QueueState*> queues;
    std::atomic<bool> pass = false;
    bool is_issued = false;  ///< its pass has been given, and that run's transaction has not come yet
  };

  struct Yard {
    const ExclusiveGroup* enclosure;
    std::vector<const transactions::QueueState*> inside;  ///< but for the queues of the ports in `outputs`
    std::deque<Port> inputs;
    std::deque<Port> outputs;
    std::size_t next_input = 0;
    bool is_filling = false;
  };

  void update(Yard& yard, std::optional<std::size_t> node);
  void issue(Port& port);

  std::function<void(std::size_t)> on_open_;
  std::deque<Yard> yards_;
};

}  // namespace sluice::commit
