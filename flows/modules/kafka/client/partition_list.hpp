#pragma once

// librdkafka's list of partitions with their offsets.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <utility>

#include <librdkafka/rdkafka.h>

namespace sluice::kafka_module {

/// The entries of a list that librdkafka owns, such as one that it gives to a callback. Null is the empty list.
inline std::span<rd_kafka_topic_partition_t> entries_of(const rd_kafka_topic_partition_list_t* list) {
  if (list == nullptr) return {};
  return {list->elems, static_cast<std::size_t>(list->cnt)};
}

/// A value, over which a range-for gives `rd_kafka_topic_partition_t&`.
class PartitionList {
 public:
  PartitionList() : list_(rd_kafka_topic_partition_list_new(0)) {}
  PartitionList(const PartitionList& other) : list_(rd_kafka_topic_partition_list_copy(other.list_)) {}
  PartitionList(PartitionList&& other) noexcept : PartitionList() { std::swap(list_, other.list_); }
  PartitionList& operator=(PartitionList other) noexcept {
    std::swap(list_, other.list_);
    return *this;
  }
  ~PartitionList() { rd_kafka_topic_partition_list_destroy(list_); }

  /// Takes a list that a call such as rd_kafka_assignment() has made. Null is the empty list.
  static PartitionList adopt(rd_kafka_topic_partition_list_t* list) {
    PartitionList result;
    if (list != nullptr) rd_kafka_topic_partition_list_destroy(std::exchange(result.list_, list));
    return result;
  }

  /// The reference is valid until the next add().
  rd_kafka_topic_partition_t& add(const std::string& topic, std::int32_t partition = RD_KAFKA_PARTITION_UA,
                                  std::int64_t offset = RD_KAFKA_OFFSET_INVALID) {
    rd_kafka_topic_partition_t& entry = *rd_kafka_topic_partition_list_add(list_, topic.c_str(), partition);
    entry.offset = offset;
    return entry;
  }

  /// Null if it is not there.
  rd_kafka_topic_partition_t* find(const std::string& topic, std::int32_t partition) const {
    return rd_kafka_topic_partition_list_find(list_, topic.c_str(), partition);
  }

  rd_kafka_topic_partition_list_t* get() const { return list_; }
  std::size_t size() const { return entries_of(list_).size(); }
  bool empty() const { return size() == 0; }
  auto begin() const { return entries_of(list_).begin(); }
  auto end() const { return entries_of(list_).end(); }

 private:
  rd_kafka_topic_partition_list_t* list_;
};

}  // namespace sluice::kafka_module
