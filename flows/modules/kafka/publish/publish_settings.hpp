#pragma once

// PublishKafka's properties.

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <sluice/flows/modules/kafka/client/connection_service.hpp>
#include <sluice/flows/sdk/charsets.hpp>
#include <sluice/flows/sdk/records/record_reader.hpp>
#include <sluice/flows/sdk/records/record_writer.hpp>
#include <sluice/flows/sdk/setup.hpp>

namespace sluice::kafka_module::publishing {

enum class Partitioner { by_key, round_robin, by_expression };
enum class KeyEncoding { utf8, hex, no_attribute };

/// Immutable, and shared by all tasks.
struct PublishSettings {
  static std::vector<PropertySpec> properties();
  static NifiMapping nifi_mapping();

  static constexpr auto writer_property = "Record Writer";
  static constexpr auto key_writer_property = "Record Key Writer";
  static constexpr auto max_size_property = "Max Request Size";

  explicit PublishSettings(Setup& setup);

  // How messages are sent.
  std::shared_ptr<const ConnectionService> service;
  std::string acks;
  std::string compression;
  ByteSize max_size;
  bool is_transactional;
  std::string transactional_id_prefix;
  bool keeps_failed;  ///< in their queue

  // Where they go.
  Expression topic;
  Partitioner partitioner;
  Expression partition;

  // What they hold.
  Expression demarcator;
  std::shared_ptr<const records::RecordReader> reader;
  std::shared_ptr<const records::RecordWriter> writer;
  std::shared_ptr<const records::RecordWriter> key_writer;
  bool unwraps;         ///< each record has the fields `key`, `value`, `headers` and `metadata`
  bool reads_metadata;  ///< the topic and the partition come from that `metadata`
  std::optional<Expression> key;
  KeyEncoding key_encoding;
  std::optional<Expression> key_field;
  std::optional<Regex> header_pattern;
  codecs::ContentCharset header_charset;

 private:
  void check(Setup& setup) const;
};

}  // namespace sluice::kafka_module::publishing
