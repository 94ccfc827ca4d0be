#pragma once

// A thread that asks the brokers which topics a subscription has, and where the assigned partitions end. So the lag
// stays current under back pressure, and a broker that has fallen silent is told from a topic that is idle.

#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <thread>

#include <sluice/flows/modules/kafka/consume/broker_queries.hpp>
#include <sluice/flows/modules/kafka/consume/lag_table.hpp>
#include <sluice/flows/modules/kafka/consume/wakeup.hpp>

namespace sluice::kafka_module {

/// Thread-safe.
class TopicMonitor {
 public:
  /// What the references point to must outlive the monitor.
  struct Context {
    const Client& client;
    const Subscription& subscription;
    LagTable& lags;
    Wakeup& on_change;  ///< of status()
    Duration query_limit;
    Duration topics_interval;
  };

  struct Status {
    std::shared_ptr<const TopicList> topics;  ///< null until the first answer; the same object while nothing changes
    std::string outage;                       ///< why no broker answers
    std::string leader_problem;               ///< some broker answers, but the leader of an assigned partition does not

    bool operator==(const Status&) const = default;
  };

  explicit TopicMonitor(Context context);

  Status status() const;

 private:
  void run(const std::stop_token& stop);

  const Context context_;
  mutable std::mutex mutex_;
  Status status_;
  std::jthread thread_;
};

}  // namespace sluice::kafka_module
