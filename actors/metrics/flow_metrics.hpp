#pragma once

// Keeps the Statistics of an engine. The committer shows it each transaction, so processors count nothing themselves.
// It lasts across restarts and reloads.

#include <mutex>
#include <string>
#include <unordered_map>

#include <sluice/actors/metrics/traffic_log.hpp>
#include <sluice/actors/transactions/transaction.hpp>

namespace sluice::metrics {

/// Thread-safe.
class FlowMetrics {
 public:
  /// Counts for this flow from now on. A processor or connection that has the same name as before keeps its counts.
  void attach(const Flow& flow, const transactions::QueueStates& states, TimePoint now);

  /// Call it before the queue states are destroyed. The depths keep their last values.
  void detach();

  void count(const transactions::Transaction& transaction, TimePoint now);
  void count_work(std::size_t node, Duration busy);
  void begin_commit(TimePoint now);
  void count_commit(TimePoint now);
  void count_restart();
  void set_outage(std::size_t node, std::string reason);

  std::uint64_t transactions() const;
  std::uint64_t taken_by(std::size_t node) const;

  Statistics snapshot(TimePoint now);
  /// Only the figures that troubles are derived from. It reads no traffic log, and copies no counts.
  Statistics health();
  std::optional<TrafficHistory> history(std::string_view processor_or_queue, Duration span, TimePoint now) const;

 private:
  struct Gauge {
    const transactions::QueueState* queue = nullptr;     ///< the queue, or the processor's parked flowfiles
    const transactions::QueueState* outbound = nullptr;  ///< in a cluster, the part before the load balancer
    TrafficLog log;
    Load left;  ///< the total that has left it
  };

  void count_run(const transactions::Transaction& transaction, TimePoint now);
  void record_processor(std::size_t node, TimePoint now);
  void record_queue(std::size_t index, TimePoint now);
  void read_depths();

  mutable std::mutex mutex_;
  Statistics statistics_;
  const transactions::QueueStates* states_ = nullptr;
  std::vector<Gauge> processors_;
  std::vector<Gauge> queues_;
  std::unordered_map<const transactions::QueueState*, std::size_t> queue_indexes_;
};

}  // namespace sluice::metrics
