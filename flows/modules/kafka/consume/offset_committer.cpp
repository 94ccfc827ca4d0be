#include <algorithm>
#include <utility>

#include <sluice/flows/modules/kafka/client/errors.hpp>
#include <sluice/flows/modules/kafka/client/partition_list.hpp>
#include <sluice/flows/modules/kafka/consume/offset_committer.hpp>

namespace sluice::kafka_module {
namespace {

/// Each commit is a replicated write for the brokers.
constexpr std::chrono::milliseconds commit_interval{100};
constexpr std::chrono::milliseconds commit_retry_interval{500};

/// A rebalance, or a move of the coordinator, makes a few fail.
constexpr int failures_until_reported = 10;

}  // namespace

void OffsetCommitter::add(const GroupOffsets& offsets) {
  for (const auto& [partition, offset] : offsets) waiting_[partition] = offset;
}

void OffsetCommitter::forget() {
  waiting_.clear();
  sent_.clear();
  failures_ = 0;
}

std::optional<OffsetCommitter::Clock::time_point> OffsetCommitter::send_if_due(rd_kafka_t* client, bool is_urgent) {
  if (awaits_answer_ || waiting_.empty()) return std::nullopt;
  const Clock::time_point due = sent_at_ + (failures_ > 0 ? commit_retry_interval : commit_interval);
  if (Clock::now() < due && (!is_urgent || failures_ > 0)) return due;

  sent_ = std::exchange(waiting_, {});
  sent_at_ = Clock::now();
  PartitionList list;
  for (const auto& [partition, offset] : sent_) {
    rd_kafka_topic_partition_t& entry = list.add(partition.topic, partition.partition, offset.next);
    entry.metadata_size = offset.mark.size();
    entry.metadata = rd_kafka_mem_malloc(client, entry.metadata_size);  // the list frees it
    std::ranges::copy(offset.mark, static_cast<char*>(entry.metadata));
  }
  awaits_answer_ = true;
  if (const rd_kafka_resp_err_t code = rd_kafka_commit(client, list.get(), 1)) on_answer(code, list.get());
  return std::nullopt;
}

void OffsetCommitter::on_answer(rd_kafka_resp_err_t code, const rd_kafka_topic_partition_list_t* partitions) {
  awaits_answer_ = false;
  for (const rd_kafka_topic_partition_t& entry : entries_of(partitions)) {
    const rd_kafka_resp_err_t result = entry.err != RD_KAFKA_RESP_ERR_NO_ERROR ? entry.err : code;
    // The offset of a topic that was deleted must not reach a new topic of the same name.
    if (result == RD_KAFKA_RESP_ERR_NO_ERROR || result == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) {
      sent_.erase({entry.topic, entry.partition});
    } else {
      last_failure_ = result;
    }
  }
  failures_ = sent_.empty() ? 0 : failures_ + 1;
  waiting_.merge(sent_);
  sent_.clear();
}

std::string OffsetCommitter::problem() const {
  return failures_ < failures_until_reported ? ""
                                             : "cannot commit the offsets to the group: " + describe(last_failure_);
}

}  // namespace sluice::kafka_module
