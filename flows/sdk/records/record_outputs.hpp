#pragma once

// The outputs of a record processor: contents that are written side by side, in bounded memory. Not thread-safe.

#include <cstddef>
#include <list>
#include <memory>

#include <sluice/flows/sdk/records/record_writer.hpp>

namespace sluice::records {

class RecordOutputs;

/// A content to which the caller adds bytes that it has printed itself. It takes far less memory than a RecordOutput.
/// See RecordOutputs::open_raw().
class RawOutput {
  friend class RecordOutputs;

  std::string bytes_;
  Content content_;
};

/// One flowfile's content, while records are written to it. Its RecordOutputs owns it.
class RecordOutput {
 public:
  RecordOutput(RecordOutputs& owner, std::unique_ptr<RecordSink> sink) : owner_(owner), sink_(std::move(sink)) {}

  /// Throws CoercionError.
  void write(const Record& record);

  /// See RecordSink::append().
  void append(std::string_view printed, std::uint64_t count);

  std::uint64_t count() const { return sink_->count(); }

  /// Finishes the output, and sets the flowfile's content, `record.count`, `mime.type` and schema attribute.
  void finish_into(FlowFile& flowfile);

  /// Finishes the output, and returns its content.
  Content finish();

  RecordSink& sink() { return *sink_; }
  RecordOutputs& owner() { return owner_; }

 private:
  friend class RecordOutputs;

  RecordOutputs& owner_;
  std::unique_ptr<RecordSink> sink_;
  Content content_;
  std::size_t held_bytes_ = 0;
};

/// The records of one piece, which any thread prints, and which are then added to an output. See PieceConsumer.
class PieceOutput {
 public:
  explicit PieceOutput(RecordOutput& output) : output_(output), fork_(output.sink().fork()) {}

  /// False if the writer's format cannot be printed in pieces. Nothing else may then be called.
  explicit operator bool() const { return fork_ != nullptr; }

  /// Throws CoercionError.
  void write(const Record& record);

  std::size_t held_bytes() const { return printed_.size(); }

  /// Adds the records to the output.
  void commit();

 private:
  RecordOutput& output_;
  std::unique_ptr<RecordSink> fork_;
  std::string printed_;
  std::uint64_t count_ = 0;
};

/// Writes many contents at once through one ContentWriter, which can have only one piece open. The outputs buffer their
/// bytes in memory. When the buffers reach a limit, they are written together as one piece, and each output keeps a
/// reference to its part. Such a piece is large enough to get a file of its own, so it is not trimmed while no stored
/// flowfile refers to it yet.
class RecordOutputs {
 public:
  static constexpr std::size_t max_outputs = 100'000;

  /// The output stays valid until clear(). Throws Error if there would be more than `max_outputs`.
  RecordOutput& open(std::unique_ptr<RecordSink> sink);

  /// The same for a content that has no sink.
  RawOutput& open_raw();
  void append(RawOutput& output, std::string_view bytes);
  Content finish(RawOutput& output);

  /// Destroys all outputs.
  void clear();

  /// Call it at the start of each turn of the processor, since each may have another writer.
  void begin_turn(ContentWriter& writer);

  /// The bytes printed in this turn.
  std::uint64_t turn_bytes() const { return turn_bytes_; }

 private:
  friend class RecordOutput;

  void count_bytes(RecordOutput& output);
  void count_bytes(std::size_t added);
  void spill();
  void write_rest(std::string& bytes, Content& content);

  std::list<RecordOutput> outputs_;
  std::list<RawOutput> raw_outputs_;
  ContentWriter* writer_ = nullptr;
  std::size_t held_bytes_ = 0;
  std::uint64_t turn_bytes_ = 0;
};

}  // namespace sluice::records
