#pragma once

// The base of the processors that stream a flowfile's records. For one that only changes or drops records,
// RecordTransformer is shorter.
//
// A derived processor makes a RecordTask for each flowfile. The base finds the schema, and feeds the task in short
// turns, between which the thread does other work. If anything throws Error, the base sends the flowfile to `failure`
// unchanged, with the record's number and line in the reason and in `record.error.message`.
//
// Nothing is sent before all records are written, so no partial output is ever emitted. After a restart, the work on a
// flowfile begins again from its first record.

#include <memory>
#include <optional>

#include <sluice/flows/sdk/records/record_outputs.hpp>
#include <sluice/flows/sdk/records/record_reader.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice::records {

/// What a task can ask of the base. The reference stays valid for as long as the task lives.
class RecordContext {
 public:
  virtual ~RecordContext() = default;

  /// The input flowfile, unchanged.
  virtual const FlowFile& flowfile() const = 0;

  /// The Step of the current turn; do not keep it. Do not write content or send through it before RecordTask::finish().
  virtual Step& step() = 0;

  /// The flowfile's records. The source is prepared, so its schema is known.
  virtual RecordSource& source() = 0;

  /// Opens an output for records of that schema, using `Record Writer` unless another writer is given. Many may be open
  /// at once, and one that is never finished leaves nothing behind.
  virtual RecordOutput& open_output(const SchemaPtr& schema, const RecordWriter* writer = nullptr,
                                    RecordWriteMode write_mode = RecordWriteMode::conformed) = 0;

  /// Counts other work than reading source() and writing outputs, so that the turn ends in time. The unit is the time
  /// to parse one byte.
  virtual void count_work(std::uint64_t bytes) = 0;
};

/// The work on one flowfile. One thread calls it at a time, though not always the same one.
class RecordTask {
 public:
  virtual ~RecordTask() = default;

  /// Called for each record in order. It may change the record, and must then clear Record::is_verbatim.
  virtual void take(Record& /*record*/) {}

  /// Override it if records can be handled apart from one another. The consumer does for the records of one piece what
  /// take() would, and may then get most of a large flowfile's records. See PieceConsumerFactory.
  virtual std::unique_ptr<PieceConsumer> piece_consumer() { return nullptr; }

  /// Does a little work, and returns false when none is left. Override it if one pass through take() is not enough, for
  /// example to read twice with RecordSource::reopen().
  virtual bool advance(RecordContext& context) {
    if (context.source().read_pieces([this] { return piece_consumer(); })) return true;
    if (!context.source().next(record_)) return false;
    take(record_);
    return true;
  }

  /// Override it if there can be too many outputs to send in one turn. It is called once a turn after the last
  /// advance(), for as long as it returns true, and before finish(). It finishes all outputs before it sends the first.
  /// `progress` starts empty, and is committed with what was sent. After a restart the task reads all records again,
  /// and then gets what was last committed.
  virtual bool send_some(FlowFile& /*flowfile*/, Step& /*step*/, std::string& /*progress*/) { return false; }

  /// Finishes the outputs, into the flowfile or into new ones (Step::clone, Step::split). Send none until all are
  /// finished. Returns the flowfile's relationship. The flowfile must go somewhere, so a processor with no `original`
  /// puts one of the outputs into it.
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
  /// The spec must have the relationship `failure`, record_reader_property() and, if the processor writes records,
  /// record_writer_property().
  explicit RecordProcessor(Setup& setup, RecordReadMode read_mode = RecordReadMode::conformed);

  /// Makes the task for one flowfile, once its schema is known. Called from several threads at once. May throw Error.
  virtual std::unique_ptr<RecordTask> task(RecordContext& context) const = 0;

  /// Override it if a task has no effect before RecordTask::finish(), and catches no Error of its source without
  /// throwing one. The base then starts a task with the schema of the first records, which saves a pass, and replaces
  /// the task if a later record changes that schema.
  virtual bool allows_guessed_schema() const { return false; }

  /// Override it to set further attributes on a flowfile that goes to `failure`.
  virtual void mark_failure(FlowFile& /*flowfile*/) const {}

  const RecordReader& reader() const { return *reader_; }
  const RecordWriter& writer() const { return *writer_; }

 private:
  class RecordJob;

  std::shared_ptr<RecordReader> reader_;
  std::shared_ptr<RecordWriter> writer_;
  RecordReadMode read_mode_;
};

}  // namespace sluice::records
