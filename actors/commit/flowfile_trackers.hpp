#pragma once

// Tells each service that is a FlowFileTracker how a transaction changes the number of flowfiles that it tracks.

#include <memory>
#include <vector>

#include <sluice/actors/transactions/transaction.hpp>
#include <sluice/flows/session/flow.hpp>

namespace sluice {
class FlowFileTracker;
}

namespace sluice::commit {

class FlowFileTrackers {
 public:
  FlowFileTrackers() = default;
  explicit FlowFileTrackers(const Flow& flow);

  /// Call it for each transaction, before that is added to a commit.
  void track(const transactions::Transaction& transaction) const;

 private:
  std::vector<std::shared_ptr<FlowFileTracker>> trackers_;
};

}  // namespace sluice::commit
