#include <algorithm>
#include <chrono>
#include <exception>
#include <utility>
#include <vector>

#include <sluice/flows/modules/kafka/consume/topic_monitor.hpp>

namespace sluice::kafka_module {
namespace {

using Clock = std::chrono::steady_clock;

constexpr Duration lag_interval = std::chrono::seconds(1);

/// While a topic that is named is missing, or a pattern matches none.
constexpr Duration missing_topics_interval = std::chrono::seconds(3);

/// Returns why that failed, if it did. A member without partitions asks about any, to see that the broker answers.
std::string update_lags(const BrokerQueries& queries, const TopicList& topics, LagTable& lags) {
  std::vector<TopicPartition> partitions = lags.partitions();
  std::erase_if(partitions, [&](const TopicPartition& it) { return !topics.partition_counts.contains(it.topic); });
  if (partitions.empty() && !topics.partition_counts.empty())
    partitions.push_back({topics.partition_counts.begin()->first, 0});
  try {
    lags.set_ends(queries.ends(partitions));
  } catch (const Outage& outage) {
    return outage.what();
  }
  return {};
}

}  // namespace

TopicMonitor::TopicMonitor(Context context)
    : context_(context), thread_([this](const std::stop_token& stop) { run(stop); }) {}

TopicMonitor::Status TopicMonitor::status() const {
  const std::lock_guard lock(mutex_);
  return status_;
}

void TopicMonitor::run(const std::stop_token& stop) {
  const BrokerQueries queries{context_.client, context_.query_limit, stop};
  Status status;
  Clock::time_point topics_due;
  for (Wakeup never; !stop.stop_requested(); never.wait_for(lag_interval, stop)) {
    try {
      const bool may_ask_leaders = status.topics && status.outage.empty();
      std::string problem = may_ask_leaders ? update_lags(queries, *status.topics, context_.lags) : "";
      if (!may_ask_leaders || !problem.empty() || Clock::now() >= topics_due) {
        TopicList topics = queries.topics(context_.subscription);
        const bool is_complete = topics.unreadable.empty() && !topics.partition_counts.empty();
        topics_due = Clock::now() + (is_complete ? context_.topics_interval
                                                 : std::min(missing_topics_interval, context_.topics_interval));
        if (!status.topics || *status.topics != topics) status.topics = std::make_shared<TopicList>(std::move(topics));
        // The leader may only have moved, or its topic may have been deleted.
        if (!problem.empty()) problem = update_lags(queries, *status.topics, context_.lags);
      }
      status.outage.clear();
      status.leader_problem = std::move(problem);
    } catch (const Stopped&) {
      return;
    } catch (const std::exception& error) {
      status.outage = error.what();
    }
    const std::lock_guard lock(mutex_);
    if (std::exchange(status_, status) != status) context_.on_change.notify();
  }
}

}  // namespace sluice::kafka_module
