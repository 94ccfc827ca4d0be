#pragma once

// The first half of IncomingRecords: parses as many messages as can share a bundle, and holds their records in memory.

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include <sluice/flows/sdk/messages/incoming_records.hpp>
#include <sluice/flows/sdk/messages/message_flowfile.hpp>

namespace sluice::messages {

/// Not thread-safe.
class ParsedMessages {
 public:
  struct ParsedRecord {
    records::Value fields;  ///< null for a message that has no records
    bool is_verbatim = false;
  };

  struct Message {
    std::size_t index = 0;      ///< in the batch
    records::SchemaPtr schema;  ///< null if it is to be inferred, or the message is empty
    std::size_t first_record = 0;
    std::size_t record_count = 0;
  };

  /// The options must outlive it.
  explicit ParsedMessages(const IncomingRecords::Options& options);

  /// Forgets what it holds, and takes the first few of the messages, at least one. Returns how many it has taken. That
  /// includes those that it has failed since they cannot be parsed, and those that it has skipped as empty.
  std::size_t parse(IncomingBatch& batch, std::span<const std::size_t> indexes, Step& step);

  /// Gives every message a schema, by inferring one for all that have none. Throws Error if they have too many fields,
  /// or too few in common.
  void complete_schemas();

  void clear();

  std::span<const Message> messages() const { return messages_; }
  std::span<ParsedRecord> records_of(const Message& message) {
    return std::span(records_).subspan(message.first_record, message.record_count);
  }

  /// Holds the records.
  records::Arena& arena() { return arena_; }

  /// The schema that the writer's properties name for these messages, or null.
  const records::SchemaPtr& writer_schema() const { return writer_schema_; }

 private:
  bool add(IncomingBatch& batch, std::size_t index, Step& step);
  bool may_share_bundle(const records::SchemaPtr& schema) const;
  void read_records(records::RecordSource& source, Step& step);
  records::SchemaPtr infer_schema();

  const IncomingRecords::Options& options_;
  MessageFlowFile flowfile_;
  records::Record record_;

  std::vector<Message> messages_;
  std::vector<ParsedRecord> records_;
  records::Arena arena_;
  records::SchemaPtr stated_schema_;  ///< of the first message that has one
  records::SchemaPtr writer_schema_;
};

}  // namespace sluice::messages
