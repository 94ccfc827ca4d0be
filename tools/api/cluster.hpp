#pragma once

// The statistics of all nodes. Each node sends the others only what a viewer may see, so no flowfile's data leaves it.

#include <sluice/tools/api/call.hpp>
#include <sluice/tools/api/server.hpp>

namespace sluice::api {

/// Asks the other nodes, and waits briefly for them. A standalone node is a cluster of one, with no name.
Json cluster_json(const ApiContext& context, const Caller& caller);

/// While it lives, this node answers the others' requests for statistics. The context must outlive it.
class StatisticsResponder {
 public:
  explicit StatisticsResponder(const ApiContext& context);
  ~StatisticsResponder();
  StatisticsResponder(const StatisticsResponder&) = delete;
  StatisticsResponder& operator=(const StatisticsResponder&) = delete;

 private:
  cluster::Peers* peers_;
};

}  // namespace sluice::api
