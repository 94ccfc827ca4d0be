#pragma once

// Puts a message's key, headers and place into its records, in the shapes that NiFi gives them:
//
//     USE_WRAPPER       {metadata: {topic, partition, offset, timestamp}, headers: {...}, key, value: {...}}
//     INJECT_METADATA   {..., kafkaMetadata: {topic, partition, offset, timestamp, key, headers: {...}}}

#include <span>
#include <vector>

#include <sluice/flows/modules/kafka/consume/output/message_attributes.hpp>
#include <sluice/flows/sdk/record_schema.hpp>
#include <sluice/flows/sdk/record_values.hpp>

namespace sluice::kafka_module {

enum class KeyFormat { string, bytes, record };

/// For the messages of one bundle: the key's type grows with each new shape of key. Not thread-safe.
class RecordWrapper {
 public:
  /// A parsed key. Both are null if there is none, and for the other formats.
  struct Part {
    records::Value fields;
    records::SchemaPtr schema;
  };

  /// `attributes` decodes keys and headers, and must outlive it.
  RecordWrapper(KeyFormat key_format, MessageAttributes& attributes)
      : key_format_(key_format), attributes_(attributes) {}

  /// Both change `fields` and return its new schema, which is the same object while the schemas that they get are. The
  /// values point into the message. They throw Error if it has too many headers. Use only one of them on an object.
  records::SchemaPtr wrap(const rd_kafka_message_t& message, const Part& key, records::Value& fields,
                          const records::SchemaPtr& schema, records::Arena& arena);
  records::SchemaPtr inject(const rd_kafka_message_t& message, const Part& key, records::Value& fields,
                            const records::SchemaPtr& schema, records::Arena& arena);

  /// Whether the key's type has grown so often that the bundle should take no more messages. Where the names of a key's
  /// fields are data, each record would otherwise have the nulls of all the others.
  bool is_full() const { return key_changes_ >= max_key_changes; }

 private:
  static constexpr std::size_t max_key_changes = 64;

  /// Takes note of the schemas, and returns whether `result_` must be made again.
  bool has_changed(const Part& key, const records::SchemaPtr& schema);

  records::Field key_field() const;
  records::Value key_value(const rd_kafka_message_t& message, const Part& key, records::Arena& arena);
  records::Value headers_value(const rd_kafka_message_t& message, records::Arena& arena);

  KeyFormat key_format_;
  MessageAttributes& attributes_;
  records::SchemaPtr key_schema_;
  std::size_t key_changes_ = 0;
  records::SchemaPtr value_schema_;
  records::SchemaPtr result_;
  std::string name_buffer_;
};

}  // namespace sluice::kafka_module
