#pragma once

// Keeps one task's part of the processor's lag up to date.

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include <sluice/flows/modules/kafka/consume/offsets.hpp>
#include <sluice/flows/sdk/input_metrics.hpp>

namespace sluice::kafka_module {

/// A partition's lag is shown once both its next offset and its end are known. Thread-safe.
class LagTable {
 public:
  explicit LagTable(std::shared_ptr<InputMetrics> metrics) : metrics_(std::move(metrics)) {}
  ~LagTable() { assign({}); }

  /// Forgets all other partitions.
  void assign(const std::vector<TopicPartition>& partitions);
  std::vector<TopicPartition> partitions() const;

  /// Both ignore a partition that is not assigned.
  void set_next(const TopicPartition& partition, std::int64_t next);
  void set_ends(const Offsets& ends);

 private:
  struct Range {
    std::optional<std::int64_t> next;
    std::optional<std::int64_t> end;
  };

  void set(const TopicPartition& partition, std::optional<std::int64_t> Range::* field, std::int64_t offset);

  const std::shared_ptr<InputMetrics> metrics_;
  mutable std::mutex mutex_;
  std::map<TopicPartition, Range> ranges_;
};

}  // namespace sluice::kafka_module
