#pragma once

// The figures of every node. Each gives the others its statistics as a viewer would get them, so that nothing of a
// flowfile travels for this.

#include <sluice/tools/api/call.hpp>
#include <sluice/tools/api/server.hpp>

namespace sluice::api {

/// Asks the other nodes, and waits a short while for them. A lone node is a cluster of one with no name.
Json cluster_json(const ApiContext& plant, const Caller& caller);

/// While it lives, the other nodes get this one's figures. The plant must outlive it.
class StatisticsResponder {
 public:
  explicit StatisticsResponder(const ApiContext& plant);
  ~StatisticsResponder();
  StatisticsResponder(const StatisticsResponder&) = delete;
  StatisticsResponder& operator=(const StatisticsResponder&) = delete;

 private:
  cluster::Peers* peers_;
};

}  // namespace sluice::api
