#pragma once

// Streams the rows of a result into flowfiles, as Avro or through a record writer, over any number of turns of a job or
// polls of a source. Each flowfile is called a fragment, even if there is only one.
//
//     ResultOutput output(properties.evaluate(&flowfile, product), *result, consumer, flowfile, {.id = random_uuid});
//     if (!output.read(step)) return std::nullopt;  // in each turn, until the result has ended
//     connection.reset();                           // after any post-query and the commit
//     if (!output.send_rest(step)) return std::nullopt;
//
// Fragments that are not yet sent wait on the disk, so memory is bounded for any number of them. They are lost in a
// crash: the caller commits the mark of the last fragment that was sent, and runs its query again from there.

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/modules/sql/client/connection.hpp>
#include <sluice/flows/modules/sql/read/result_schema.hpp>
#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice::records {
class RecordWriter;
}

namespace sluice::sql_module {

enum class OutputFormat : std::uint8_t { avro, record_writer };

struct OutputOptions {
  SchemaOptions schema;
  std::shared_ptr<const records::RecordWriter> writer;  ///< null for Avro
  std::string avro_codec = "null";
  std::uint64_t max_rows = 0;    ///< in one fragment. With zero there is one, and it gets no `fragment.*`
  std::uint64_t batch_size = 0;  ///< fragments that are sent together. With zero all wait, and get `fragment.count`
  bool sends_empty_result = true;
  std::size_t hidden_columns = 0;  ///< the result's last columns, which only the RowConsumer sees
  /// Whether it reads and sends all in one turn, beyond its room and time. Memory then grows with the fragments.
  bool takes_one_turn = false;

  /// Whether the turn's time is up. With `takes_one_turn` it never is, and a stop throws Stopped.
  bool ends_turn(const Step& step) const;
};

/// The properties that the processors which write results share.
class OutputProperties {
 public:
  /// `Record Writer` if the format needs one, `Normalize Table/Column Names`, `Use Avro Logical Types`,
  /// `Default Decimal Precision`, `Default Decimal Scale`, `Max Rows Per Flow File`, `Output Batch Size` and
  /// `Fetch Size`. `expressions` is for those that are numbers.
  static std::vector<PropertySpec> specs(OutputFormat format, Expressions expressions);
  /// `Compression Format`, which a spec for Avro may have too.
  static PropertySpec compression_spec();
  /// For NifiMapping::old_keys and new_keys. They cover the keys of all those processors.
  static std::vector<NifiRename> old_keys(OutputFormat format);
  static std::vector<NifiRename> new_keys(OutputFormat format);
  /// What ResultOutput sets, for Spec::writes.
  static std::vector<AttributeSpec> attribute_specs(OutputFormat format);

  explicit OutputProperties(Setup& setup);

  /// `flowfile` is null in a source. Throws Error if an expression gives no valid number.
  OutputOptions evaluate(const FlowFile* flowfile, Product product) const;

 private:
  OutputOptions fixed_;
  Expression precision_;
  Expression scale_;
  Expression max_rows_;
  Expression batch_size_;
};

struct ResultFragment {
  std::uint64_t index = 0;
  std::uint64_t rows = 0;
  std::optional<std::uint64_t> count;  ///< its `fragment.count`, if it has one
  Duration fetch_time{};               ///< how long its rows took to read and write
  std::string_view mark;               ///< what RowConsumer::mark() gave after its last row
};

/// The processor's side of a ResultOutput.
class RowConsumer {
 public:
  enum class Verdict : std::uint8_t {
    write,
    skip,
    stop,  ///< skips this row, and takes the result as ended
  };

  virtual ~RowConsumer() = default;

  /// Shows each row in turn, as the driver gave it.
  virtual Verdict see(std::span<const records::Value> /*row*/) { return Verdict::write; }

  /// Called when a fragment is complete, before see() for any later row. It may be long before send() gets it back.
  virtual std::string mark() { return {}; }

  /// A flowfile for the next fragment.
  virtual FlowFile create(Step& step) { return step.create(); }

  /// Adds the processor's own attributes, and sends the flowfile. That has its content, `mime.type`, `fragment.*` and
  /// the record writer's attributes.
  virtual void send(FlowFile& flowfile, const ResultFragment& fragment, Step& step) = 0;
};

/// Where the numbers of the fragments start. A caller that continues an interrupted result gives those that it had.
struct FragmentNumbering {
  Uuid id;
  std::uint64_t first_index = 0;  ///< `fragment.count` counts those before it too
};

/// The output of one result. After any call has thrown, or its turn was undone, it can only be destroyed. The processor
/// must be a source or have an OutsideAccess. Not thread-safe.
class ResultOutput {
 public:
  /// `result` must have columns, and last until read() returns true. The record writer's expressions read `model`.
  ResultOutput(OutputOptions options, Result& result, RowConsumer& consumer, const FlowFile& model,
               FragmentNumbering numbering);
  ~ResultOutput();

  /// Reads rows for one turn, and sends each batch that they complete, as far as there is room. Returns true once the
  /// result has ended. Throws what the result throws, and Error for a value that the format cannot hold.
  bool read(Step& step);

  /// After that: sends the remaining fragments until there is no room. Returns true once all are sent.
  bool send_rest(Step& step);

  /// The same for rows that cannot be read again: sends them all, with or without room.
  void send_all(Step& step);

 private:
  class State;
  std::unique_ptr<State> state_;
};

/// For a statement that gave no result: sets the flowfile's content to no records of no fields, and its `mime.type`.
void write_empty_result(const OutputOptions& options, FlowFile& flowfile, Step& step);

}  // namespace sluice::sql_module
