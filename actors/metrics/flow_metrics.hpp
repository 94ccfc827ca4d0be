#pragma once

#include <mutex>
#include <string>
#include <unordered_map>

#include <sluice/actors/metrics/traffic_log.hpp>
#include <sluice/actors/transactions/transaction.hpp>

namespace sluice::metrics {

/// Keeps the statistics. Thread-safe.
class FlowMetrics {
 public:
  /// Follows this flow from now on. What has the same name as before keeps its counts.
  void attach(const Flow& flow, const transactions::QueueStates& places, TimePoint now);

  /// Before the places go. The depths stay as they are.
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
    const transactions::QueueState* place = nullptr;     ///< the queue, or the processor's parking
    const transactions::QueueState* outbound = nullptr;  ///< the queue's other part, in a cluster
    TrafficLog log;
    Load left;  ///< what has gone out of it
  };

  void count_run(const transactions::Transaction& transaction, TimePoint now);
  void note_processor(std::size_t node, TimePoint now);
  void note_queue(std::size_t index, TimePoint now);
  void read_depths();

  mutable std::mutex mutex_;
  Statistics statistics_;
  const transactions::QueueStates* places_ = nullptr;
  std::vector<Gauge> processors_;
  std::vector<Gauge> queues_;
  std::unordered_map<const transactions::QueueState*, std::size_t> queue_indexes_;
};

}  // namespace sluice::metrics
