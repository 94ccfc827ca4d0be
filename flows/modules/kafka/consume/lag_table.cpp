#include <algorithm>

#include <sluice/flows/modules/kafka/consume/lag_table.hpp>

namespace sluice::kafka_module {

void LagTable::assign(const std::vector<TopicPartition>& partitions) {
  const std::lock_guard lock(mutex_);
  for (const auto& [partition, range] : ranges_) metrics_->clear_lag(partition.topic, partition.partition);
  ranges_.clear();
  for (const TopicPartition& partition : partitions) ranges_.try_emplace(partition);
}

std::vector<TopicPartition> LagTable::partitions() const {
  const std::lock_guard lock(mutex_);
  std::vector<TopicPartition> all;
  all.reserve(ranges_.size());
  for (const auto& [partition, range] : ranges_) all.push_back(partition);
  return all;
}

void LagTable::set_next(const TopicPartition& partition, std::int64_t next) { set(partition, &Range::next, next); }

void LagTable::set_ends(const Offsets& ends) {
  for (const auto& [partition, end] : ends) set(partition, &Range::end, end);
}

void LagTable::set(const TopicPartition& partition, std::optional<std::int64_t> Range::* field, std::int64_t offset) {
  const std::lock_guard lock(mutex_);
  const auto found = ranges_.find(partition);
  if (found == ranges_.end()) return;
  Range& range = found->second;
  range.*field = offset;
  if (!range.next || !range.end) return;
  const std::int64_t lag = std::max<std::int64_t>(*range.end - *range.next, 0);
  metrics_->set_lag({partition.topic, partition.partition, static_cast<std::uint64_t>(lag)});
}

}  // namespace sluice::kafka_module
