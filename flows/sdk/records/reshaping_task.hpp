#pragma once

// The base of the record tasks that add fields or change types, so that their output needs a wider schema than their
// input.

#include <cstddef>
#include <memory>
#include <vector>

#include <sluice/flows/sdk/records/record_processor.hpp>

namespace sluice::records {

/// A writer needs the schema before the first record, so the task widens the schema to fit that record and starts to
/// write. If a later record does not fit, the task reads to the end only to learn the full schema, and then starts
/// again.
class ReshapingTask : public RecordTask {
 public:
  /// One of the flowfiles that the task may send.
  struct Destination {
    Relationship relationship;
    SchemaPtr schema;
    const RecordWriter* writer = nullptr;
    bool keeps_types = false;  ///< the schema may gain fields, but no field's type changes
    RecordWriteMode write_mode = RecordWriteMode::conformed;
    RecordOutput* output = nullptr;
  };

  bool advance(RecordContext& context) final;

  /// Sends a flowfile for each destination that has records. If none has, sends an empty one to the first destination.
  Relationship finish(FlowFile& flowfile, Step& step) override;

 protected:
  ReshapingTask(RecordContext& context, std::vector<Destination> destinations)
      : context_(context), destinations_(std::move(destinations)) {}

  /// Handles one input record, and calls write() any number of times. A second pass calls it for the same records
  /// again.
  virtual void reshape(Record& record) = 0;

  /// Override it if reshape() needs nothing of earlier records, nor Record::number or the location in source(). It
  /// returns a task like this one, of which only reshape() is called, on another thread and for one piece of the
  /// content. That may use no more of context() than the flowfile. If it throws, this task is given the piece's
  /// records.
  virtual std::unique_ptr<ReshapingTask> fork() const { return nullptr; }

  /// Override it to set further attributes on a destination's flowfile.
  virtual void set_attributes(std::size_t /*destination*/, FlowFile& /*flowfile*/) const {}

  void write(std::size_t index, const Record& record);

  RecordContext& context() const { return context_; }
  /// The source of the current record.
  RecordSource& source() const { return second_pass_ ? *second_pass_ : context_.source(); }

  /// For fork(), with no destinations.
  explicit ReshapingTask(RecordContext& context) : context_(context) {}
  bool is_fork() const { return piece_ != nullptr; }

 private:
  class Piece;

  std::unique_ptr<PieceConsumer> piece_consumer() final;

  RecordContext& context_;
  std::vector<Destination> destinations_;
  std::unique_ptr<RecordSource> second_pass_;
  Record current_;
  Piece* piece_ = nullptr;  ///< of a fork: takes what it writes
  bool has_schema_grown_ = false;
};

/// A schema with no fields, for output records that have nothing in common with the reader's schema.
SchemaPtr empty_schema();

}  // namespace sluice::records
