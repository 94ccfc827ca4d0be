// GetKafka, and the ConsumeKafka and ConsumeKafkaRecord of each generation.

#include <string>
#include <vector>

#include <sluice/flows/modules/kafka/import/connection_settings.hpp>
#include <sluice/flows/modules/kafka/import/generations.hpp>
#include <sluice/flows/modules/kafka/import/predecessors.hpp>
#include <sluice/flows/sdk/errors.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::kafka_module::importing {
namespace {

constexpr auto strategy_property = "Processing Strategy";
constexpr auto demarcator_property = "Message Demarcator";
constexpr auto reset_property = "Auto Offset Reset";

/// It has a row for each property of ConsumeKafka that an old type can set.
std::vector<NifiRename> consumer_keys() {
  return {{"topic", "Topics"},
          {"topic_type", "Topic Format"},
          {"group.id", "Group ID"},
          {"auto.offset.reset", reset_property},
          {"Commit Offsets", "Commit Offsets"},
          {"max-uncommit-offset-wait", "Max Uncommitted Time"},
          {"key-attribute-encoding", "Key Attribute Encoding"},
          {"header-name-regex", "Header Name Pattern"},
          {"message-header-encoding", "Header Encoding"},
          {"message-demarcator", demarcator_property},
          {"separate-by-key", "Separate By Key"},
          {"record-reader", "Record Reader"},
          {"record-writer", "Record Writer"},
          {"output-strategy", "Output Strategy"},
          {"key-format", "Key Format"},
          {"key-record-reader", "Key Record Reader"}};
}

/// Where ConsumeKafka's attributes differ from the old ones, an UpdateAttribute follows it, or the user is warned.
void keep_attributes(NifiConversion& old, bool bundles) {
  NifiConversion::Properties updates;
  if (old.resolve(old.find("Key Attribute Encoding").value_or("")) == "hex") {
    updates.push_back({"Rules", R"([{"name": "Upper-case key", "conditions": ["${kafka.key:notNull()}"], )"
                                R"("actions": {"kafka.key": "${kafka.key:toUpper()}"}}])"});
  }
  if (old.is_mentioned("kafka.consumer.id"))
    updates.push_back({"kafka.consumer.id", old.find("Group ID").value_or("")});
  if (!bundles && old.is_mentioned("kafka.max.offset")) updates.push_back({"kafka.max.offset", "${kafka.offset}"});
  if (!updates.empty()) old.insert_after("success", "attributes", "UpdateAttribute", updates);

  if (old.is_mentioned("kafka.leader.epoch"))
    old.warn("the flow reads the attribute kafka.leader.epoch, which ConsumeKafka does not write; remove its uses");
  if (bundles && old.resolve(old.find("Separate By Key").value_or("")) != "true" && old.is_mentioned("kafka.key")) {
    old.warn(
        "the flow reads the attribute kafka.key, which NiFi gave to a bundle that happened to have one message; "
        "to have it on each bundle, set Separate By Key");
  }
}

void convert_consumer(NifiConversion& old, const OldType& type) {
  ConnectionSettings connection(old);
  connection.move_brokers_and_security();
  // A generation without this property read aborted messages too, which no one chose.
  constexpr auto isolation_property = "Transaction Isolation Level";
  connection.move("isolation.level", isolation_property);
  if (const std::string honors = old.resolve(old.take("honor-transactions")); honors.starts_with("#{")) {
    old.refuse("honor-transactions", "its parameter has no known value: set the service's Transaction Isolation Level");
  } else if (!honors.empty()) {
    connection.set(isolation_property, equals_ignoring_case(honors, "false") ? "read_uncommitted" : "read_committed");
  }
  for (const std::string& key : old.keys()) {
    if (!key.starts_with("partitions.")) continue;
    old.take(key);
    old.refuse(key,
               "the consumer group assigns the partitions, so this processor would read any of them; remove the "
               "property if that is right");
  }
  connection.finish(consumer_keys());

  const bool has_demarcator = old.find(demarcator_property).has_value();
  if (type.has_records || has_demarcator) old.set(strategy_property, type.has_records ? "RECORD" : "DEMARCATOR");
  keep_attributes(old, type.has_records || has_demarcator);
}

void convert_get_kafka(NifiConversion& old) {
  ConnectionSettings connection(old);
  for (const char* key :
       {"ZooKeeper Connection String", "ZooKeeper Communications Timeout", "Zookeeper Commit Frequency"})
    old.take(key);
  connection.ask_for("Bootstrap Servers");
  old.warn(
      "GetKafka found its brokers through ZooKeeper: give them as the parameter for the service's Bootstrap "
      "Servers. Its offsets were in ZooKeeper too, so it starts by its Auto Offset Reset unless you set the group's "
      "offsets with kafka-consumer-groups");
  connection.move("Client Name", "client.id");
  connection.move("Kafka Communications Timeout", "socket.timeout.ms");

  old.set("Group ID", old.take("group.id", old.take("Group ID", old.id())));
  const std::string reset = old.resolve(old.take("auto.offset.reset", old.take(reset_property, "largest")));
  old.set(reset_property, reset == "smallest" ? "earliest" : reset == "largest" ? "latest" : reset);

  const std::string batch_size = old.take("Batch Size", "1");
  const std::string demarcator = old.take(demarcator_property, "\\n");
  const bool bundles = old.resolve(batch_size) != "1";
  if (bundles) {
    connection.set("Max Poll Records", batch_size);
    old.set(demarcator_property, unescaped_demarcator(old, demarcator));
  }
  connection.finish(consumer_keys());
  if (bundles) old.set(strategy_property, "DEMARCATOR");
}

}  // namespace

std::vector<NifiPredecessor> consumer_predecessors() {
  std::vector<NifiPredecessor> predecessors{
      {.type = "GetKafka", .keys = {{"Topic Name", "Topics"}}, .convert = convert_get_kafka}};
  for (const OldType& type : old_types("ConsumeKafka")) {
    predecessors.push_back({.type = type.name,
                            .keys = consumer_keys(),
                            .relationships = {{"parse.failure", "parse failure"}},
                            .convert = [type](NifiConversion& old) { convert_consumer(old, type); }});
  }
  return predecessors;
}

}  // namespace sluice::kafka_module::importing
