#pragma once

#include <cstddef>
#include <deque>
#include <memory>

#include <sluice/flows/sdk/records/record_writer.hpp>

namespace sluice::records {

class RecordOutputs;

/// One content that is being written.
class RecordOutput {
 public:
  RecordOutput(RecordOutputs& owner, std::unique_ptr<RecordSink> sink) : owner_(owner), sink_(std::move(sink)) {}

  /// Throws CoercionError.
  void write(const Record& record);

  std::uint64_t count() const { return sink_->count(); }

  /// Ends it, and gives the flowfile its content, `record.count`, `mime.type` and the schema's attribute.
  void finish_into(FlowFile& flowfile);

  /// Only ends it.
  Content finish();

  RecordSink& sink() { return *sink_; }

 private:
  friend class RecordOutputs;

  RecordOutputs& owner_;
  std::unique_ptr<RecordSink> sink_;
  Content content_;
  std::size_t held_bytes_ = 0;
};

/// Writes many contents at once through a ContentWriter, which has one open piece at a time. The outputs gather bytes
/// in memory, and at a bound spill them together as one piece, of which each keeps its part. Such a piece is large
/// enough for a file of its own, so it is not trimmed while no stored flowfile refers to it yet.
class RecordOutputs {
 public:
  static constexpr std::size_t max_outputs = 100'000;

  /// It lasts as long as this does. Throws Error past `max_outputs`.
  RecordOutput& open(std::unique_ptr<RecordSink> sink);

  /// Ends the life of all outputs.
  void clear();

  /// Each turn may have another writer.
  void begin_turn(ContentWriter& writer);

  /// The bytes printed in this turn.
  std::uint64_t turn_bytes() const { return turn_bytes_; }

 private:
  friend class RecordOutput;

  void note(RecordOutput& output);
  void spill();

  std::deque<RecordOutput> outputs_;
  ContentWriter* writer_ = nullptr;
  std::size_t held_bytes_ = 0;
  std::uint64_t turn_bytes_ = 0;
};

}  // namespace sluice::records
