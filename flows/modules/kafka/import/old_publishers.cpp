// PutKafka, and the PublishKafka and PublishKafkaRecord of each generation.

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/modules/kafka/import/connection_settings.hpp>
#include <sluice/flows/modules/kafka/import/generations.hpp>
#include <sluice/flows/modules/kafka/import/predecessors.hpp>
#include <sluice/flows/sdk/errors.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::kafka_module::importing {
namespace {

constexpr auto guarantee_property = "Delivery Guarantee";
constexpr auto transactions_property = "Transactions Enabled";
constexpr auto partitioner_property = "Partitioner Class";
constexpr auto partition_property = "Partition";
constexpr auto demarcator_property = "Message Demarcator";
constexpr auto key_property = "Kafka Key";
constexpr auto key_encoding_property = "Kafka Key Attribute Encoding";
constexpr auto key_writer_property = "Record Key Writer";
constexpr auto metadata_property = "Record Metadata Strategy";

/// It has a row for each property of PublishKafka that an old type can set.
std::vector<NifiRename> publisher_keys() {
  return {{"topic", "Topic Name"},
          {"Failure Strategy", "Failure Strategy"},
          {"acks", guarantee_property},
          {"compression.type", "Compression Type"},
          {"max.request.size", "Max Request Size"},
          {"use-transactions", transactions_property},
          {"transactional-id-prefix", "Transactional ID Prefix"},
          {"partitioner.class", partitioner_property},
          {"partition", partition_property},
          {"message-demarcator", demarcator_property},
          {"record-reader", "Record Reader"},
          {"record-writer", "Record Writer"},
          {"publish-strategy", "Publish Strategy"},
          {"message-key-field", "Message Key Field"},
          {"attribute-name-regex", "FlowFile Attribute Header Pattern"},
          {"message-header-encoding", "Header Encoding"},
          {"kafka-key", key_property},
          {"key-attribute-encoding", key_encoding_property},
          {"record-key-writer", key_writer_property},
          {metadata_property, metadata_property}};
}

std::string resolved(NifiConversion& old, std::string_view property) {
  return old.resolve(old.find(property).value_or(""));
}

/// Keeps what the user chose, and replaces the old defaults that lose or repeat messages.
void convert_guarantee(NifiConversion& old, Generation generation) {
  const bool defaults_to_all =
      generation == Generation::cloudera || (generation == Generation::v2 && old.version() >= NifiVersion{1, 16});
  if (!defaults_to_all && old.find(guarantee_property).value_or("0") == "0") {
    old.take(guarantee_property);
    old.warn(
        "NiFi's default Delivery Guarantee, Best Effort, can lose messages, so it now waits for all in-sync "
        "replicas; for the old behaviour, set it to 0 and Transactions Enabled to false");
  }
  if (generation >= Generation::v0_11) return;
  if (const std::string acks = resolved(old, guarantee_property); !acks.empty() && acks != "all")
    return old.set(transactions_property, "false");
  old.warn(
      "it now publishes in transactions, which need Kafka 0.11 or later and, under ACLs, Write and Describe on its "
      "transactional ids; otherwise set Transactions Enabled to false");
}

void convert_partitioner(NifiConversion& old) {
  const std::string nested = "org.apache.nifi.processors.kafka.pubsub.Partitioners";
  const std::string name = resolved(old, partitioner_property);
  if (name == nested + "$ExpressionLanguagePartitioner")
    return old.set(partitioner_property, nested + ".ExpressionLanguagePartitioner");
  if (name.starts_with("#{")) return;
  old.take(partition_property);
  if (name.empty() || name == "org.apache.kafka.clients.producer.internals.DefaultPartitioner") return;
  if (name == nested + "$RoundRobinPartitioner" || name == "org.apache.kafka.clients.producer.RoundRobinPartitioner")
    return old.set(partitioner_property, nested + ".RoundRobinPartitioner");
  old.take(partitioner_property);
  old.refuse("partitioner.class",
             name == nested + "$RecordPathPartitioner"
                 ? "put a PartitionRecord with that path before it, and give the Expression Language Partitioner its "
                   "attribute, which places a text field as before"
                 : "Java's classes cannot be loaded: place the messages by their key, or with the Expression Language "
                   "Partitioner");
}

/// For a type that did not take the attribute `kafka.key` as the key.
void ignore_key_attribute(NifiConversion& old) {
  if (!old.find(key_property)) old.set(key_encoding_property, "do-not-add");
}

void convert_records(NifiConversion& old) {
  const bool reads_metadata = resolved(old, metadata_property) == "Metadata From Record";
  if (!resolved(old, metadata_property).starts_with("#{")) old.take(metadata_property);
  if (resolved(old, "Publish Strategy") == "USE_WRAPPER") {
    if (reads_metadata) old.set(metadata_property, "FROM_RECORD");
  } else if (!old.find("Message Key Field")) {
    ignore_key_attribute(old);
  } else if (const auto writer = old.find("Record Writer")) {
    // Outside a wrapper, a key that is itself a record was written by the values' writer.
    old.set(key_writer_property, *writer);
  }
}

void convert_publisher(NifiConversion& old, const OldType& type) {
  ConnectionSettings connection(old);
  connection.move_brokers_and_security();
  connection.finish(publisher_keys());
  convert_guarantee(old, type.generation);
  convert_partitioner(old);
  if (type.has_records) convert_records(old);
  // NiFi 1.0 added the encoding together with the use of the attribute.
  if (type.generation == Generation::v0_9 && old.version() <= NifiVersion{1, 0} && !old.find(key_encoding_property))
    ignore_key_attribute(old);
}

/// PutKafka's settings for its buffers and batches, each with the defaults that it has had.
void leave_out_tuning(NifiConversion& old) {
  struct Tuning {
    std::string_view key;
    std::array<std::string_view, 2> defaults;
  };
  constexpr auto tunings = std::to_array<Tuning>({{"Max Buffer Size", {"1 MB", "5 MB"}},
                                                  {"Async Batch Size", {"200", "16384"}},
                                                  {"Queue Buffering Max Time", {"5 secs"}},
                                                  {"Queue Buffer Max Count", {"10000"}},
                                                  {"Queue Enqueue Timeout", {}},
                                                  {"Producer Type", {"sync"}},
                                                  {"Compressed Topics", {}}});
  for (const auto& [key, defaults] : tunings) {
    const std::string value = old.take(key);
    if (value.empty() || std::ranges::count(defaults, value) > 0) continue;
    old.warn(
        fmt::format("its {} is left out, as it tuned Kafka 0.8's client; the service takes buffer.memory, "
                    "batch.size and linger.ms",
                    quote(key)));
  }
}

void convert_put_kafka(NifiConversion& old) {
  ConnectionSettings connection(old);
  connection.move("Known Brokers", "Bootstrap Servers");
  connection.move("Client Name", "client.id");
  if (const std::string timeout = old.take("Communications Timeout"); !timeout.empty()) {
    connection.set("Acknowledgment Wait Time", timeout);
    connection.set("Max Metadata Wait Time", timeout);
  }
  leave_out_tuning(old);
  const std::string strategy = old.take("Partition Strategy");
  connection.finish(publisher_keys());
  convert_guarantee(old, Generation::v0_8);
  ignore_key_attribute(old);

  if (!old.take(partition_property).empty()) {
    old.refuse(partition_property,
               "PublishKafka takes a partition's number only from a record's metadata.partition, with "
               "the Publish Strategy USE_WRAPPER; or else place the messages by their key");
  }
  // An export from before NiFi 1.2 does not say its release, and these two changed before then.
  if (old.version() > NifiVersion{1, 0}) return;
  if (!strategy.empty() && strategy != "User-Defined" && old.find(key_property)) {
    old.warn(
        "its messages are now placed by their key, as later releases of PutKafka did whatever the Partition "
        "Strategy; to spread them, choose the RoundRobinPartitioner");
  }
  const std::string stated = old.find(demarcator_property).value_or("");
  const std::string demarcator = unescaped_demarcator(old, stated);
  if (demarcator != stated && stated.find("${") == std::string::npos) {
    old.set(demarcator_property, demarcator);
    old.warn(R"(\n, \r and \t in its Message Delimiter are taken as escapes, as before NiFi 0.6; if they were plain )"
             "text, correct the Message Demarcator");
  }
}

}  // namespace

std::vector<NifiPredecessor> publisher_predecessors() {
  std::vector<NifiPredecessor> predecessors{{.type = "PutKafka",
                                             .keys = {{"Message Delimiter", demarcator_property},
                                                      {"Max Record Size", "Max Request Size"},
                                                      {"Compression Codec", "Compression Type"}},
                                             .convert = convert_put_kafka}};
  for (const OldType& type : old_types("PublishKafka")) {
    predecessors.push_back({.type = type.name, .keys = publisher_keys(), .convert = [type](NifiConversion& old) {
                              convert_publisher(old, type);
                            }});
  }
  return predecessors;
}

}  // namespace sluice::kafka_module::importing
