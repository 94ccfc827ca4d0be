#pragma once

// The base of the record processors. Such a processor supplies a RecordTask for each flowfile. The base finds the
// schema, feeds the task in short turns, and if anything throws Error sends the flowfile to `failure` as it came, with
// the record's number and line in the reason and in `record.error.message`. Nothing is sent before finish(), so nothing
// is ever half emitted, and after a restart the work on a flowfile begins again.

#include <memory>
#include <optional>

#include <sluice/flows/sdk/records/record_outputs.hpp>
#include <sluice/flows/sdk/records/record_reader.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice::records {

/// What the base lends to a task, for as long as that lives.
class RecordContext {
 public:
  virtual ~RecordContext() = default;

  /// As it came.
  virtual const FlowFile& flowfile() const = 0;

  /// The step of this turn. Neither write content nor send through it before RecordTask::finish().
  virtual Step& step() = 0;

  /// Prepared.
  virtual RecordSource& source() = 0;

  /// A new content for records of that schema, by `Record Writer` unless another writer is given. Any number may be
  /// open at once, and one that is never finished leaves nothing behind.
  virtual RecordOutput& open_output(const SchemaPtr& schema, const RecordWriter* writer = nullptr,
                                    RecordWriteMode writing = RecordWriteMode::conformed) = 0;

  /// Counts work besides source() and the outputs towards the end of the turn, as so many bytes to parse.
  virtual void count_work(std::uint64_t bytes) = 0;
};

/// The work on one flowfile.
class RecordTask {
 public:
  virtual ~RecordTask() = default;

  /// Takes each record in turn, and may change it.
  virtual void take(Record& /*record*/) {}

  /// Does a little work, and returns false when there is none left. Override it to read in another way than once
  /// through take(), such as twice with RecordSource::again().
  virtual bool advance(RecordContext& context) {
    if (!context.source().next(record_)) return false;
    take(record_);
    return true;
  }

  /// Finishes the outputs, into the flowfile or into others (Step::clone, Step::split), and only then sends any.
  /// Returns where the flowfile goes. It cannot just vanish: with no `original`, it carries one of the outputs.
  virtual Relationship finish(FlowFile& flowfile, Step& step) = 0;

 private:
  Record record_;
};

/// The error's message, after the location of the current record if there is one.
std::string record_failure_reason(const Error& error, const RecordSource* source);

/// Sends the flowfile to `failure` with the reason in `record.error.message`.
Relationship fail_records(FlowFile& flowfile, Step& step, std::string reason);

/// How many bytes a record processor reads and writes in one turn. A record counts as `record_cost_bytes` more.
inline constexpr std::uint64_t record_turn_bytes = mebibytes(8).bytes;
inline constexpr std::uint64_t record_cost_bytes = 64;

class RecordProcessor : public Resumable {
 public:
  std::unique_ptr<Job> begin(const FlowFile& flowfile, std::string_view position, Step& step) const final;

 protected:
  /// The spec has the relationship `failure`, records::reader_property() and, if it writes, writer_property().
  explicit RecordProcessor(Setup& setup, RecordReadMode reading = RecordReadMode::conformed);

  /// Called once the schema is known. May throw Error.
  virtual std::unique_ptr<RecordTask> task(RecordContext& context) const = 0;

  /// Adds to a flowfile that is on its way to `failure`.
  virtual void mark_failure(FlowFile& /*flowfile*/) const {}

  const RecordReader& reader() const { return *reader_; }
  const RecordWriter& writer() const { return *writer_; }

 private:
  class RecordJob;

  std::shared_ptr<RecordReader> reader_;
  std::shared_ptr<RecordWriter> writer_;
  RecordReadMode reading_;
};

}  // namespace sluice::records
