#pragma once

// The messages that a source has taken from a broker, as flowfiles of records. The source collects the messages of one
// poll, shows them through an IncomingBatch, and calls IncomingRecords::convert(). That parses each with a record
// reader, and writes the records of many into one flowfile, called a bundle.
//
// A message is in a bundle with all its records, or else it fails alone and leaves no trace there.
//
// A bundle ends where the schema changes, unless the writer has a schema of its own. An inferred schema is inferred
// from all the messages of a bundle together, so messages of different shapes share a bundle and lose no field.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/sdk/records/record_reader.hpp>
#include <sluice/flows/sdk/records/record_writer.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice::messages {

/// Messages in the order of their arrival, each known by its index. All but send() and fail() may be called more than
/// once for a message.
class IncomingBatch {
 public:
  virtual ~IncomingBatch() = default;

  virtual std::size_t size() const = 0;

  /// They must stay valid until convert() returns. An empty message has no records.
  virtual std::string_view bytes(std::size_t index) = 0;

  /// Names the sequence that the message is part of, such as its topic and partition. A bundle has consecutive messages
  /// of one sequence, and the bundles of a sequence are sent in order. The result must be valid until the next call.
  virtual std::string_view sequence(std::size_t /*index*/) { return {}; }

  /// Whether the message may be in the bundle that begins with the message `first`, of the same sequence.
  virtual bool may_join(std::size_t /*first*/, std::size_t /*index*/) { return true; }

  /// Sets the message's attributes, for the expressions of the reader and the writer. Called only if they have any.
  virtual void set_attributes(std::size_t /*index*/, FlowFile& /*flowfile*/) {}

  /// Called before the reshape() of a bundle's first record, and again whenever the bundle is begun anew.
  virtual void begin_bundle() {}

  /// May wrap or extend one record of the message, and returns the schema of the result. Return the same pointer for
  /// the same schema where possible: different ones are merged. New values go into `arena`, or point to what outlasts
  /// convert(). If it throws Error, the message fails. For any message but the bundle's first it may return null, to
  /// have the bundle halved.
  virtual records::SchemaPtr reshape(std::size_t /*index*/, records::Value& /*fields*/,
                                     const records::SchemaPtr& schema, records::Arena& /*arena*/) {
    return schema;
  }

  /// Sends a bundle, which has its content, `record.count`, `mime.type` and the writer's schema attributes. `indexes`
  /// are its messages, in order.
  virtual void send(FlowFile& bundle, std::span<const std::size_t> indexes, std::uint64_t record_count, Step& step) = 0;

  /// Sends a message that cannot be parsed or written, with Step::send_failed().
  virtual void fail(std::size_t index, std::string reason, Step& step) = 0;
};

/// Each task has one. Not thread-safe.
class IncomingRecords {
 public:
  struct Options {
    std::shared_ptr<const records::RecordReader> reader;
    std::shared_ptr<const records::RecordWriter> writer;

    /// Fields that reshape() sets on every record. They are added to the schema that is written, even to the writer's
    /// own, in place of any of the same names.
    std::vector<records::Field> added_fields;

    /// Whether a message with no records counts as one whose `fields` are null, which reshape() must wrap. Otherwise
    /// such a message is neither sent nor failed.
    bool wraps_empty_messages = false;

    /// Whether messages with different stated schemas share a bundle, whose schema then has the fields of all.
    bool merges_schemas = false;

    /// A bundle ends with the message that reaches this many records, or 16 MB of parsed records.
    std::uint64_t max_records = UINT64_MAX;
  };

  explicit IncomingRecords(Options options);
  ~IncomingRecords();

  /// Sends or fails every message that has records. No piece of Step::content() may be open. Throws Outage if the disk
  /// or a schema registry is unavailable, and Stopped. Let those out of the poll, so that the engine undoes what was
  /// sent, and offer the same messages again.
  void convert(IncomingBatch& batch, Step& step);

 private:
  class State;
  std::unique_ptr<State> state_;
};

/// Parses small texts that hold one record, such as the keys of messages. Not thread-safe.
class SingleRecordReader {
 public:
  struct Result {
    records::Value fields;      ///< null if there is no record
    records::SchemaPtr schema;  ///< likewise
  };

  explicit SingleRecordReader(std::shared_ptr<const records::RecordReader> reader);
  ~SingleRecordReader();

  /// The first record of `bytes`, stored in `arena`. The reader's expressions get the attributes of the batch's message
  /// `index`. Throws Error, and Outage if a schema registry is down.
  Result read(std::string_view bytes, IncomingBatch& batch, std::size_t index, records::Arena& arena);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace sluice::messages
