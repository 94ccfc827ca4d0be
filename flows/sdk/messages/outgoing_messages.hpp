#pragma once

// A flowfile as the messages that a sink sends to a broker or a socket: all its content, the pieces between
// demarcators, or one message for each record.
//
//     messages.open(flowfile, step, demarcator);
//     while (const std::optional<std::string_view> message = messages.next()) publish(*message);

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <sluice/flows/sdk/records/record_reader.hpp>
#include <sluice/flows/sdk/records/record_writer.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice::messages {

/// Prints records as messages that each stand alone: a JSON object with no array around it, a CSV row below its header,
/// an Avro datum after its schema's id. A result is valid until the next call. Not thread-safe.
class MessagePrinter {
 public:
  /// `writer` may be null if no record will be printed. `writer_property` is its property's name, for error messages.
  MessagePrinter(std::shared_ptr<const records::RecordWriter> writer, std::string writer_property);

  /// Call it before the records of each flowfile. The writer's expressions read the flowfile, which must stay valid.
  void begin(const FlowFile& flowfile);

  /// Throws Error, and Outage if the writer's schema registry is down.
  std::string_view print(const records::Record& record, const records::SchemaPtr& schema);

  /// The same for one field of a record, such as a message's key. Returns nothing if the field is null or missing. A
  /// nested record or map is printed by the writer. Bytes, and an array of numbers from -128 to 255, become those
  /// bytes. Any other array is an Error, and any other value becomes its text.
  std::optional<std::string_view> print_field(const records::Record& record, const records::SchemaPtr& schema,
                                              std::string_view name);

 private:
  std::shared_ptr<const records::RecordWriter> writer_;
  std::string writer_property_;
  const FlowFile* flowfile_ = nullptr;
  records::SchemaPtr schema_;  ///< that `sink_` was opened for
  std::unique_ptr<records::RecordSink> sink_;
  std::string text_;
};

/// Each task has one, and uses it for one flowfile after another. It holds about one message in memory. Not
/// thread-safe.
///
/// open() and next() throw Error if the flowfile is at fault, which may be after some of its messages were returned.
/// They throw Outage if its content or a schema registry cannot be reached, and Stopped when the engine stops.
class OutgoingMessages {
 public:
  struct Options {
    /// With a reader, each record is a message.
    std::shared_ptr<const records::RecordReader> reader;
    /// With a reader and no writer, next() returns empty messages, for a caller that prints parts of record() itself.
    std::shared_ptr<const records::RecordWriter> writer;

    /// A larger message is an Error, which names the limit as `limit_name`.
    ByteSize max_size = mebibytes(256);
    std::string limit_name = "the limit for a message";

    /// For a byte stream such as TCP: the messages are consecutive parts of one text. So a header is printed only once,
    /// and JSON objects have a line break between them. A message may then hold several records, as an Avro block does.
    bool is_one_stream = false;
  };

  explicit OutgoingMessages(Options options);
  ~OutgoingMessages();

  /// Starts on a flowfile. The flowfile and the step must stay valid, and Step::read() must not be called, until the
  /// last message has been used.
  ///
  /// With a reader the demarcator is ignored. With neither, the content is one message even if it is empty, and nothing
  /// is allocated or copied. Otherwise the messages are the pieces between demarcators, without the empty ones.
  void open(const FlowFile& flowfile, Step& step, std::string_view demarcator = {});

  /// The next message, which is valid until the next call. Returns nothing after the last.
  std::optional<std::string_view> next();

  /// How many messages next() has returned since open(). With a reader: how many records it has read.
  std::uint64_t count() const;

  /// With a reader: the record of the last message, and its schema.
  const records::Record& record() const;
  const records::SchemaPtr& schema() const;

  /// For the caller's own errors about the last message: `message 3`, or `record 3, line 7`. Those of next() have it.
  std::string location() const;

  /// Throws Error if a message that the caller has printed itself is larger than Options::max_size.
  void check_size(std::uint64_t bytes) const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace sluice::messages
