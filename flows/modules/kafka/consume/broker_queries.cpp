#include <cstddef>
#include <span>
#include <utility>

#include <fmt/format.h>

#include <sluice/flows/modules/kafka/consume/broker_queries.hpp>

namespace sluice::kafka_module {
namespace {

/// No message is to blame for any of these failures, so none is a Refusal.
void require(const Client& client, std::string_view action, rd_kafka_resp_err_t code) {
  try {
    client.check(action, code);
  } catch (const Refusal& refusal) {
    throw Outage(refusal.what());
  }
}

/// librdkafka may cause a topic to be created if it is asked for several by name. So it is asked for one, or for all.
std::pair<rd_kafka_resp_err_t, TopicList> list_topics(rd_kafka_t* client, const Subscription& subscription,
                                                      int limit_ms) {
  TopicList list;
  const std::vector<std::string> requests = subscription.pattern ? std::vector<std::string>(1) : subscription.names;
  for (const std::string& name : requests) {
    const TopicHandle only(name.empty() ? nullptr : rd_kafka_topic_new(client, name.c_str(), nullptr));
    const rd_kafka_metadata_t* answer = nullptr;
    const rd_kafka_resp_err_t code = rd_kafka_metadata(client, only ? 0 : 1, only.get(), &answer, limit_ms);
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR) return {code, {}};
    const MetadataHandle metadata(answer);
    for (const rd_kafka_metadata_topic_t& topic :
         std::span(answer->topics, static_cast<std::size_t>(answer->topic_cnt))) {
      if (!subscription.includes(topic.topic)) continue;
      if (topic.partition_cnt > 0) {
        list.partition_counts[topic.topic] = topic.partition_cnt;
      } else if (only) {
        list.unreadable["topic " + name] = fmt::format("cannot read the topic '{}': {}", name, describe(topic.err));
      }
    }
  }
  if (char* id = rd_kafka_clusterid(client, 0)) {
    list.cluster_id = id;
    rd_kafka_mem_free(client, id);
  }
  return {RD_KAFKA_RESP_ERR_NO_ERROR, std::move(list)};
}

using FillList = rd_kafka_resp_err_t (*)(rd_kafka_t*, rd_kafka_topic_partition_list_t*, int);

struct PartitionAnswer {
  rd_kafka_resp_err_t code;
  std::int64_t offset;
  std::string metadata;
};

/// The list refers to objects of the client, and so must not leave the call's thread.
std::map<TopicPartition, PartitionAnswer> ask(const BrokerQueries& queries, std::string_view action, FillList fill,
                                              const std::vector<TopicPartition>& partitions, std::int64_t offset) {
  if (partitions.empty()) return {};
  auto [code, answers] =
      queries.client.call(queries.stop, [=, limit_ms = timeout_ms(queries.limit)](rd_kafka_t* client) {
        PartitionList list;
        for (const TopicPartition& it : partitions) list.add(it.topic, it.partition, offset);
        std::pair<rd_kafka_resp_err_t, std::map<TopicPartition, PartitionAnswer>> result{
            fill(client, list.get(), limit_ms), {}};
        for (const rd_kafka_topic_partition_t& it : list) {
          PartitionAnswer& answer = result.second[{it.topic, it.partition}] = {it.err, it.offset};
          if (it.metadata != nullptr) answer.metadata.assign(static_cast<const char*>(it.metadata), it.metadata_size);
        }
        return result;
      });
  require(queries.client, action, code);
  for (const auto& [partition, answer] : answers) {
    if (answer.code != RD_KAFKA_RESP_ERR_NO_ERROR)
      require(queries.client, fmt::format("{} of {}", action, partition.text()), answer.code);
  }
  return std::move(answers);
}

Offsets look_up(const BrokerQueries& queries, const std::vector<TopicPartition>& partitions,
                std::int64_t logical_offset) {
  Offsets offsets;
  for (const auto& [partition, answer] :
       ask(queries, "get the range of offsets", rd_kafka_offsets_for_times, partitions, logical_offset)) {
    if (answer.offset < 0)
      throw Outage("cannot get the range of offsets of {}: the brokers do not know it", partition.text());
    offsets.emplace_hint(offsets.end(), partition, answer.offset);
  }
  return offsets;
}

}  // namespace

std::vector<TopicPartition> TopicList::partitions() const {
  std::vector<TopicPartition> all;
  for (const auto& [topic, count] : partition_counts) {
    for (std::int32_t partition = 0; partition < count; ++partition) all.push_back({topic, partition});
  }
  return all;
}

TopicList BrokerQueries::topics(const Subscription& subscription) const {
  auto [code, list] = client.call(stop, [subscription, limit_ms = timeout_ms(limit)](rd_kafka_t* handle) {
    return list_topics(handle, subscription, limit_ms);
  });
  require(client, "list the topics", code);
  return std::move(list);
}

Offsets BrokerQueries::beginnings(const std::vector<TopicPartition>& partitions) const {
  return look_up(*this, partitions, RD_KAFKA_OFFSET_BEGINNING);
}

Offsets BrokerQueries::ends(const std::vector<TopicPartition>& partitions) const {
  return look_up(*this, partitions, RD_KAFKA_OFFSET_END);
}

GroupOffsets BrokerQueries::committed(const std::vector<TopicPartition>& partitions) const {
  GroupOffsets offsets;
  for (const auto& [partition, answer] :
       ask(*this, "get the group's offsets", rd_kafka_committed, partitions, RD_KAFKA_OFFSET_INVALID)) {
    if (answer.offset >= 0)
      offsets[partition] = {answer.offset, answer.metadata.starts_with(mark_prefix) ? answer.metadata : ""};
  }
  return offsets;
}

}  // namespace sluice::kafka_module
