#pragma once

// One message on its way to Kafka.

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace sluice::kafka_module::publishing {

struct Header {
  std::string_view name;
  std::optional<std::string_view> value;
};

/// It owns nothing. Kafka tells a key or a value that is absent from one that is empty.
struct Message {
  std::string_view topic;
  /// Taken modulo the number of the topic's partitions. Without it, the partitioner chooses.
  std::optional<std::uint64_t> partition;
  std::optional<std::string_view> key;
  std::optional<std::string_view> value;
  std::span<const Header> headers;

  /// Of the key, the value and the headers.
  std::uint64_t size() const {
    std::uint64_t bytes = key.value_or("").size() + value.value_or("").size();
    for (const Header& header : headers) bytes += header.name.size() + header.value.value_or("").size();
    return bytes;
  }
};

}  // namespace sluice::kafka_module::publishing
