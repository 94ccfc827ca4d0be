#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include <sluice/flows/sdk/records/record_processor.hpp>

namespace sluice::records {

/// A task whose records may outgrow their schema. A writer needs the schema before the first record, so the task takes
/// that record's. If a later one has more, it reads on only to learn the whole schema, and then starts again.
class ReshapingTask : public RecordTask {
 public:
  /// One of the contents that it may write.
  struct Destination {
    Relationship relationship;
    SchemaPtr schema;
    const RecordWriter* writer = nullptr;
    bool keeps_types = false;  ///< so the schema only gains fields
    RecordWriteMode writing = RecordWriteMode::conformed;
    RecordOutput* output = nullptr;
  };

  bool advance(RecordContext& context) final;

  /// Sends a flowfile for each lane that has records, or else an empty one on the first.
  Relationship finish(FlowFile& flowfile, Step& step) override;

 protected:
  ReshapingTask(RecordContext& context, std::vector<Destination> lanes) : context_(context), lanes_(std::move(lanes)) {}

  /// Calls write() as often as it likes. It may see a record more than once.
  virtual void reshape(Record& record) = 0;

  /// Sets attributes of its own.
  virtual void set_attributes(std::size_t /*lane*/, FlowFile& /*flowfile*/) const {}

  void write(std::size_t index, const Record& record);

  RecordContext& context() const { return context_; }
  /// That of the record at hand.
  RecordSource& source() const { return again_ ? *again_ : context_.source(); }

 private:
  RecordContext& context_;
  std::vector<Destination> lanes_;
  std::unique_ptr<RecordSource> again_;
  Record current_;
  bool is_outgrown_ = false;
};

/// With no fields, for records that owe nothing to the reader's schema.
SchemaPtr empty_schema();

}  // namespace sluice::records
