#pragma once

// Enforces the `concurrency` of process groups, such as one flowfile or one batch at a time, by deciding when their
// ports may run. The committer drives it, because the depths of the queues are consistent only between two of its
// transactions.

#include <atomic>
#include <cstddef>
#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include <sluice/actors/transactions/queue_state.hpp>
#include <sluice/flows/session/flow.hpp>

namespace sluice::commit {

class GroupConcurrencyGate {
 public:
  /// `on_permit` is called with each node that is given a permit.
  GroupConcurrencyGate(const Flow& flow, const transactions::QueueStates& queues,
                       std::function<void(std::size_t node)> on_permit);

  /// A permit allows one run. The node's actor takes it by clearing it, from its own thread. Null if the node needs
  /// none.
  std::atomic<bool>* permit_of(std::size_t node);

  /// Whether the node's runs take one flowfile each.
  bool takes_one_flowfile(std::size_t node) const;

  /// The committer calls this after each transaction, with its node. Call it once at the start too.
  void update(std::optional<std::size_t> node);

 private:
  struct Port {
    std::size_t node;
    std::vector<const transactions::QueueState*> queues;
    std::atomic<bool> permit = false;
    bool is_issued = false;  ///< a permit was given, and that run's transaction has not come yet
  };

  struct Group {
    const ExclusiveGroup* definition;
    std::vector<const transactions::QueueState*> inside;  ///< all queues but those of `inputs` and `outputs`
    std::deque<Port> inputs;
    std::deque<Port> outputs;
    std::size_t next_input = 0;
    bool is_filling = false;
  };

  void update(Group& group, std::optional<std::size_t> node);
  void issue(Port& port);

  std::function<void(std::size_t)> on_permit_;
  std::deque<Group> groups_;
};

}  // namespace sluice::commit
