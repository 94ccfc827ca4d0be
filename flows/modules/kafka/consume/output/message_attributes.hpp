#pragma once

// The attributes that a flowfile gets from its messages: the `kafka.*` ones, and the headers that the flow selects.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <librdkafka/rdkafka.h>

#include <sluice/flows/modules/kafka/consume/output/message_output.hpp>
#include <sluice/flows/sdk/charsets.hpp>

namespace sluice::kafka_module {

inline std::string_view value_of(const rd_kafka_message_t& message) {
  return message.payload != nullptr ? std::string_view(static_cast<const char*>(message.payload), message.len) : "";
}

inline std::optional<std::string_view> key_of(const rd_kafka_message_t& message) {
  if (message.key == nullptr) return std::nullopt;
  return std::string_view(static_cast<const char*>(message.key), message.key_len);
}

/// A message with no value at all, which is not the same as an empty one.
inline bool is_tombstone(const rd_kafka_message_t& message) { return message.payload == nullptr; }

/// The headers of a message, in their order. A name may come more than once.
class MessageHeaders {
 public:
  struct Header {
    std::string_view name;
    std::optional<std::string_view> value;
  };

  /// The most that become attributes, or members of a record.
  static constexpr std::size_t max_count = 1000;

  /// Throws Error if they are malformed.
  explicit MessageHeaders(const rd_kafka_message_t& message);

  std::size_t size() const { return size_; }
  Header operator[](std::size_t index) const;

 private:
  rd_kafka_headers_t* headers_ = nullptr;
  std::size_t size_ = 0;
};

/// It keeps its buffers from one message to the next, and so allocates nothing for most. Not thread-safe.
class MessageAttributes {
 public:
  static std::vector<PropertySpec> properties();
  static std::vector<AttributeSpec> written();

  MessageAttributes(Setup& setup, bool commits_offsets);

  /// For a flowfile that is this one message. Throws Error if its key or headers are too much for attributes.
  void set_all(const rd_kafka_message_t& message, FlowFile& flowfile);

  /// Only where the message is from. It does not throw.
  void set_place(const rd_kafka_message_t& message, FlowFile& flowfile) const;

  /// For a flowfile of `count` messages or records, from messages that have the same header_signature(). It leaves
  /// alone the attributes that a record writer has set.
  void set_for_bundle(MessageOutput::Messages messages, std::uint64_t count, bool has_one_key, FlowFile& bundle);

  /// Replaces `signature` by a text that two messages have in common if their headers give the same attributes. Throws
  /// if set_all() would.
  void header_signature(const rd_kafka_message_t& message, std::string& signature);

  // These return valid UTF-8, which lasts until the next call.

  /// In hexadecimal if that is the `Key Attribute Encoding`, or else as UTF-8.
  std::string_view key_text(std::string_view key);
  std::string_view header_text(std::string_view value);

 private:
  enum class KeyEncoding { utf8, hex, none };

  /// What became of a header's name, so that the pattern is not run again for each message.
  struct KnownName {
    std::string name;
    std::optional<AttributeName> attribute;
  };

  const KnownName& look_up(std::string_view name);
  std::size_t key_bytes(const rd_kafka_message_t& message) const;
  void set_key(const rd_kafka_message_t& message, FlowFile& flowfile);

  /// Calls `visit(attribute, bytes)` for each selected header. Throws Error past the limits.
  template <class Visit>
  void each_selected(const rd_kafka_message_t& message, const MessageHeaders& headers, Visit visit);

  KeyEncoding key_encoding_;
  std::optional<Regex> header_pattern_;
  std::string header_prefix_;
  codecs::ContentCharset header_charset_;
  std::string_view commits_offsets_;
  std::vector<KnownName> known_names_;
  std::size_t next_replaced_ = 0;
  std::string buffer_;
};

}  // namespace sluice::kafka_module
