#include <string_view>

#include <sluice/flows/modules/kafka/client/errors.hpp>

namespace sluice::kafka_module {
namespace {

std::string_view advice_for(rd_kafka_resp_err_t code) {
  switch (code) {
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
      return "give this user access to the topic in the cluster's ACLs";
    case RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED:
      return "give this user Read on the group in the cluster's ACLs";
    case RD_KAFKA_RESP_ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED:
      return "give this user Write on the transactional id's prefix in the cluster's ACLs";
    case RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED:
      return "give this user Write on a topic, or IdempotentWrite on the cluster, in the cluster's ACLs";
    case RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART:
    case RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC:
      return "create the topic, or correct its name";
    case RD_KAFKA_RESP_ERR_INCONSISTENT_GROUP_PROTOCOL:
      return "give all members of the group the same partition.assignment.strategy";
    default:
      return {};
  }
}

}  // namespace

Severity severity_of(rd_kafka_resp_err_t code) {
  switch (code) {
    case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_INVALID_MSG_SIZE:
    case RD_KAFKA_RESP_ERR_INVALID_RECORD:
    case RD_KAFKA_RESP_ERR_INVALID_TIMESTAMP:
    case RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION:
    case RD_KAFKA_RESP_ERR_POLICY_VIOLATION:
    case RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION:
    case RD_KAFKA_RESP_ERR__INVALID_ARG:
      return Severity::refusal;
    case RD_KAFKA_RESP_ERR__FATAL:
    case RD_KAFKA_RESP_ERR__FENCED:
    case RD_KAFKA_RESP_ERR_PRODUCER_FENCED:
    case RD_KAFKA_RESP_ERR_FENCED_INSTANCE_ID:
      return Severity::fatal;
    default:
      return Severity::outage;
  }
}

std::string describe(rd_kafka_resp_err_t code, std::string_view detail) {
  std::string_view words = detail.empty() ? rd_kafka_err2str(code) : detail;
  for (const std::string_view origin : {"Local: ", "Broker: "}) {
    if (words.starts_with(origin)) words.remove_prefix(origin.size());
  }
  const std::string_view advice = advice_for(code);
  return advice.empty() ? std::string(words) : fmt::format("{}; {}", words, advice);
}

std::string scram_defect() {
  if (rd_kafka_version() >= 0x02060100) return {};
  return fmt::format(
      "SCRAM fails from librdkafka {} to Kafka 4 even with the right password: install librdkafka 2.6.1 or later, or "
      "use PLAIN over TLS",
      rd_kafka_version_str());
}

}  // namespace sluice::kafka_module
