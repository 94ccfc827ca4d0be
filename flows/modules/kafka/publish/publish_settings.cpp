#include <sluice/flows/modules/kafka/import/predecessors.hpp>
#include <sluice/flows/modules/kafka/publish/publish_settings.hpp>

namespace sluice::kafka_module::publishing {
namespace {

constexpr auto topic_property = "Topic Name";
constexpr auto failure_strategy = "Failure Strategy";
constexpr auto delivery_guarantee = "Delivery Guarantee";
constexpr auto compression_type = "Compression Type";
constexpr auto transactions_enabled = "Transactions Enabled";
constexpr auto id_prefix = "Transactional ID Prefix";
constexpr auto partitioner_class = "Partitioner Class";
constexpr auto partition_property = "Partition";
constexpr auto demarcator_property = "Message Demarcator";
constexpr auto reader_property = "Record Reader";
constexpr auto publish_strategy = "Publish Strategy";
constexpr auto key_field_property = "Message Key Field";
constexpr auto header_pattern_property = "FlowFile Attribute Header Pattern";
constexpr auto header_encoding = "Header Encoding";
constexpr auto key_property = "Kafka Key";
constexpr auto key_encoding_property = "Kafka Key Attribute Encoding";
constexpr auto metadata_strategy = "Record Metadata Strategy";

constexpr auto default_partitioner = "org.apache.kafka.clients.producer.internals.DefaultPartitioner";
constexpr auto round_robin_partitioner = "org.apache.nifi.processors.kafka.pubsub.Partitioners.RoundRobinPartitioner";
constexpr auto expression_partitioner =
    "org.apache.nifi.processors.kafka.pubsub.Partitioners.ExpressionLanguagePartitioner";

/// A message is held in memory several times over on its way.
constexpr ByteSize largest_max_size = mebibytes(256);

std::optional<Expression> optional_expression(const Setup& setup, std::string_view property) {
  return setup.has(property) ? std::optional(setup.expression(property)) : std::nullopt;
}

Partitioner partitioner_of(std::string_view name) {
  if (name == round_robin_partitioner) return Partitioner::round_robin;
  return name == expression_partitioner ? Partitioner::by_expression : Partitioner::by_key;
}

KeyEncoding key_encoding_of(std::string_view name) {
  if (name == "hex") return KeyEncoding::hex;
  return name == "do-not-add" ? KeyEncoding::no_attribute : KeyEncoding::utf8;
}

PropertySpec choice(std::string name, std::string summary, std::vector<Choice> choices) {
  return {.name = std::move(name),
          .summary = std::move(summary),
          .type = PropertyType::choice,
          .default_value = choices.front().value,
          .choices = std::move(choices)};
}

PropertySpec expression(std::string name, std::string summary) {
  return {.name = std::move(name), .summary = std::move(summary), .expressions = Expressions::flowfile};
}

PropertySpec optional_service(std::string name, std::string summary, std::string kind) {
  return {.name = std::move(name),
          .summary = std::move(summary),
          .type = PropertyType::service,
          .service = std::move(kind)};
}

}  // namespace

std::vector<PropertySpec> PublishSettings::properties() {
  PropertySpec partitioner =
      choice(partitioner_class,
             "`DefaultPartitioner` places a key as Java's client does, and spreads messages without one. "
             "`RoundRobinPartitioner` takes the partitions in turn, whatever the key. `Expression Language "
             "Partitioner` hashes `Partition`.",
             {{default_partitioner, "DefaultPartitioner"},
              {round_robin_partitioner, "RoundRobinPartitioner"},
              {expression_partitioner, "Expression Language Partitioner"}});
  partitioner.dependents = {{partition_property, expression_partitioner}};
  return {
      ConnectionService::property(),
      {.name = topic_property, .summary = "Where to publish.", .required = true, .expressions = Expressions::flowfile},
      choice(failure_strategy,
             "What becomes of a flowfile that cannot be published. With `Rollback` it stays first in its queue, and "
             "holds up the rest.",
             {{"Route to Failure"}, {"Rollback"}}),
      choice(delivery_guarantee,
             "Kafka's `acks`: whether all in-sync replicas must have a message, its leader, or none. Only `all` loses "
             "nothing, and transactions need it.",
             {{"all", "Guarantee Replicated Delivery"}, {"1", "Guarantee Single Node Delivery"}, {"0", "Best Effort"}}),
      choice(compression_type, "How batches of messages are compressed.",
             {{"none"}, {"gzip"}, {"snappy"}, {"lz4"}, {"zstd"}}),
      {max_size_property,
       "The largest message, with its key and headers, before compression. At most 256 MB. The topic has a limit of "
       "its own.",
       PropertyType::size, "1 MB"},
      {.name = transactions_enabled,
       .summary =
           "Publishes each flowfile exactly once, and all its messages or none. Without it, a crash or an outage "
           "may repeat messages.",
       .type = PropertyType::boolean,
       .default_value = "true",
       .dependents = {{id_prefix, "true", true}}},
      {.name = id_prefix,
       .summary = "Comes before the uuid in each task's `transactional.id`, for a cluster whose ACLs go by prefix.",
       .expressions = Expressions::environment},
      std::move(partitioner),
      expression(partition_property,
                 "For the `Expression Language Partitioner`: flowfiles with the same value go to the same partition. "
                 "It is hashed as in NiFi, and is not the partition's number."),
      expression(demarcator_property, "Cuts the content into messages at this text. Empty pieces are left out."),
      optional_service(reader_property, "Makes a message of each record.", records::RecordReader::kind),
      optional_service(writer_property, "Writes each record as a message's value.", records::RecordWriter::kind),
      choice(publish_strategy,
             "With `USE_VALUE` a record is the message's value. With `USE_WRAPPER` it has the fields `key`, `value`, "
             "`headers` and `metadata`, and a null `value` makes a tombstone.",
             {{"USE_VALUE", "Use Content as Record Value"}, {"USE_WRAPPER", "Use Wrapper"}}),
      expression(key_field_property, "With `USE_VALUE`: the field of each record that is its key."),
      {header_pattern_property,
       "Attributes whose whole name matches become headers. That goes for secret ones too, so keep it narrow.",
       PropertyType::regex},
      {.name = header_encoding, .summary = "The character set of those headers' values.", .default_value = "UTF-8"},
      expression(key_property, "The key of a flowfile's messages. Unset, it is the attribute `kafka.key`, if any."),
      choice(key_encoding_property,
             "How that key is spelled: as text, or as two hexadecimal digits for each byte. With `do-not-add`, "
             "`kafka.key` is not read.",
             {{"utf-8", "UTF-8 Encoded"}, {"hex", "Hex Encoded"}, {"do-not-add", "Do Not Add Key as Attribute"}}),
      optional_service(key_writer_property, "Writes a key that is itself a record.", records::RecordWriter::kind),
      choice(metadata_strategy,
             "With `USE_WRAPPER` and `FROM_RECORD`, a record's `metadata.topic` and `metadata.partition` take the "
             "place of the properties, where it has them.",
             {{"FROM_PROPERTIES", "Use Configured Values"}, {"FROM_RECORD", "Metadata From Record"}}),
  };
}

NifiMapping PublishSettings::nifi_mapping() {
  return {.old_keys = {{"acks", delivery_guarantee}},
          .values = {{partitioner_class, "org.apache.kafka.clients.producer.RoundRobinPartitioner",
                      round_robin_partitioner}},
          .predecessors = importing::publisher_predecessors()};
}

PublishSettings::PublishSettings(Setup& setup)
    : service(setup.service<ConnectionService>(ConnectionService::property_name)),
      acks(setup.text(delivery_guarantee)),
      compression(setup.text(compression_type)),
      max_size(setup.size(max_size_property)),
      is_transactional(setup.boolean(transactions_enabled)),
      transactional_id_prefix(setup.text(id_prefix)),
      keeps_failed(setup.text(failure_strategy) == "Rollback"),
      topic(setup.expression(topic_property)),
      partitioner(partitioner_of(setup.text(partitioner_class))),
      partition(setup.expression(partition_property)),
      demarcator(setup.expression(demarcator_property)),
      reader(setup.service<records::RecordReader>(reader_property)),
      writer(setup.service<records::RecordWriter>(writer_property)),
      key_writer(setup.service<records::RecordWriter>(key_writer_property)),
      unwraps(setup.has(reader_property) && setup.text(publish_strategy) == "USE_WRAPPER"),
      reads_metadata(unwraps && setup.text(metadata_strategy) == "FROM_RECORD"),
      key(optional_expression(setup, key_property)),
      key_encoding(key_encoding_of(setup.text(key_encoding_property))),
      key_field(setup.has(reader_property) && !unwraps ? optional_expression(setup, key_field_property) : std::nullopt),
      header_pattern(setup.has(header_pattern_property) ? std::optional(setup.regex(header_pattern_property))
                                                        : std::nullopt),
      header_charset(read_charset(setup, header_encoding)) {
  check(setup);
}

void PublishSettings::check(Setup& setup) const {
  const bool has_reader = setup.has(reader_property);
  if (has_reader != setup.has(writer_property))
    setup.refuse(has_reader ? writer_property : reader_property,
                 "set both Record Reader and Record Writer, or neither");
  if (is_transactional && acks != "all")
    setup.refuse(delivery_guarantee, "transactions need \"all\"; set that, or set Transactions Enabled to false");
  if (max_size.bytes == 0 || max_size.bytes > largest_max_size.bytes)
    setup.refuse(max_size_property, "it must be from 1 B to 256 MB");
  if (partitioner == Partitioner::by_expression && !setup.has(partition_property))
    setup.refuse(partition_property, "the Expression Language Partitioner needs it");

  // NiFi keeps the values of properties that it hides, so a flow that has some must still run.
  const auto warn_unused = [&](std::string_view property, bool is_unused, std::string_view why) {
    if (is_unused && setup.given(property)) setup.warn(property, fmt::format("it has no effect {}", why));
  };
  constexpr auto with_wrapper = "with the Publish Strategy USE_WRAPPER";
  warn_unused(id_prefix, !is_transactional, "without transactions");
  warn_unused(partition_property, partitioner != Partitioner::by_expression,
              "unless Partitioner Class is \"Expression Language Partitioner\"");
  warn_unused(demarcator_property, has_reader, "with a Record Reader");
  warn_unused(publish_strategy, !has_reader && setup.text(publish_strategy) == "USE_WRAPPER",
              "without a Record Reader");
  warn_unused(key_field_property, !key_field, has_reader ? with_wrapper : "without a Record Reader");
  warn_unused(key_property, unwraps || key_field.has_value(),
              "with USE_WRAPPER or a Message Key Field, except on a flowfile that is a tombstone");
  warn_unused(header_pattern_property, unwraps, with_wrapper);
  warn_unused(key_writer_property, !unwraps && !key_field, "without USE_WRAPPER or a Message Key Field");
  warn_unused(metadata_strategy, !unwraps && setup.text(metadata_strategy) == "FROM_RECORD", "without USE_WRAPPER");
}

}  // namespace sluice::kafka_module::publishing
