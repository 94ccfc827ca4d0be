#pragma once

// Record readers: the services that turn a flowfile's content into records.
//
// To use one, derive from RecordProcessor or RecordTransformer, which drive it for you. Any other processor can put
// record_reader_property() in its spec, keep `setup.service<RecordReader>("Record Reader")`, and read like this:
//
//     const auto source = reader->open(flowfile);
//     while (!source->prepare()) {}
//     for (Record record; source->next(record);) use(record.fields);
//
// To provide one, derive from RecordReader, return a RecordParser for your format from parser(), and set Spec::provides
// to RecordReader::kind and Spec::create_service to `construct_service<YourReader>`. The parser only reports what the
// content says. RecordSource adds what all formats share: it finds or infers the schema, and converts each record to
// it. If the format can be read from the middle, see piece_reader.hpp.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <sluice/flows/base/executor.hpp>
#include <sluice/flows/records/inference.hpp>
#include <sluice/flows/sdk/records/format_properties.hpp>
#include <sluice/flows/sdk/records/piece_consumer.hpp>
#include <sluice/flows/sdk/records/schema_access.hpp>

namespace sluice::records {

/// One pass over one flowfile's content, in bounded memory. One thread uses it at a time. If the content is malformed,
/// any call throws Error, with the line if there is one.
class RecordParser {
 public:
  virtual ~RecordParser() = default;

  /// Sets Record::fields to an object, or returns false at the end. The record's arena is empty, and is the place for
  /// the members and for any text that the parser makes. The values may also point into the parser until the next call.
  /// Strings must be valid UTF-8.
  virtual bool next(Record& record) = 0;

  /// Roughly how many bytes it has read. It must never decrease: processors use it to decide when to yield their
  /// thread.
  virtual std::uint64_t progress() const = 0;

  /// Where the last record begins, for an error message: `line 7`. Empty if the format has no lines. It may be slow.
  virtual std::string location() const = 0;

  /// The schema that the content itself declares, as an Avro file does. The records must then match it, and nothing is
  /// inferred.
  virtual SchemaPtr own_schema() { return nullptr; }

  /// The fields that an inferred schema has even if there are no records, such as the columns of a header.
  virtual std::vector<std::string> known_names() { return {}; }

  /// Called before next() if the caller validates records itself. The parser then returns a row with too many or too
  /// few cells, with Record::cell_count_error set, instead of throwing.
  virtual void allow_ragged_rows() {}

  /// Called before next() if the caller needs only the fields of these names. The parser may then leave out the others,
  /// but must report the same errors.
  virtual void select_fields(const std::vector<std::string>& /*names*/) {}
};

/// For RecordParser::location(): `line 7`.
std::string line_location(std::uint64_t line);

/// A parser whose records stay valid after the next call, so that it can run ahead on another thread. Its next() may be
/// given an arena that already holds earlier records, and must leave those alone.
class ReadAheadCapableParser : public RecordParser {
 public:
  /// The buffer that the last record points into, besides its arena and the parser's field names. The parser must not
  /// change a buffer while anyone else holds a reference to it.
  virtual const std::shared_ptr<std::string>& memory() const = 0;

  /// Where the last record begins, from 1.
  virtual std::uint64_t line() const = 0;

  std::string location() const final { return line_location(line()); }
};

/// What a RecordSource does to each record that its parser returns.
enum class RecordReadMode {
  conformed,  ///< converts it to the schema, drops other fields, and throws CoercionError
  raw,        ///< leaves it as the parser gave it
};

class PieceReader;
class RecordSource;

/// The base of reader services. Its methods are called from several threads at once.
///
/// With SchemaAccess::reader_properties() in its spec, the flow can give the reader a schema; without, the schema is
/// always inferred. The spec may also have the properties of format_properties.hpp.
class RecordReader : public Service {
 public:
  static constexpr auto kind = "record reader";

  /// Starts to read the flowfile. Throws Error if the schema cannot be found, and Outage if its registry does not
  /// answer. The source must not outlive the service. With an executor, such as Step::executor(), idle threads may
  /// parse ahead, and the executor must outlive the source.
  std::unique_ptr<RecordSource> open(const FlowFile& flowfile, RecordReadMode read_mode = RecordReadMode::conformed,
                                     Executor* executor = nullptr) const;

  Typing typing() const { return typing_; }
  const ValueFormats& formats() const { return formats_; }

  /// The formats for a SchemaInference over its records.
  const ValueFormats& inference_formats() const { return infers_temporal_types() ? formats_ : number_formats_; }

  /// Whether its properties make it read a flowfile's attributes.
  bool reads_attributes() const { return access_.reads_attributes(); }

 protected:
  RecordReader(Setup& setup, Typing typing) : access_(setup), formats_(read_value_formats(setup)), typing_(typing) {}

  const SchemaAccess& access() const { return access_; }

  /// Makes a parser for one pass; a flowfile may be read more than once. `schema` is the one that the properties name,
  /// or null. The content comes without the header that refers to the schema, if it had one. The parser may outlive
  /// the flowfile, so it must copy what it needs, such as FlowFile::content().
  virtual std::unique_ptr<RecordParser> parser(const FlowFile& flowfile, const SchemaPtr& schema) const = 0;

  /// Override this if the records are only a part of what the configured schema describes.
  virtual SchemaPtr select(SchemaPtr schema) const { return schema; }

  virtual bool infers_temporal_types() const { return true; }

  /// Whether a record is an error if it has no value for a field that is not nullable.
  virtual bool requires_values() const { return false; }

 private:
  friend class RecordSource;

  SchemaAccess access_;
  ValueFormats formats_;
  ValueFormats number_formats_{.numbers = formats_.numbers};
  Typing typing_;
};

/// The records of one flowfile. Not thread-safe. Any call throws Error if the content is malformed.
class RecordSource {
 public:
  RecordSource(const RecordReader& reader, FlowFile flowfile, RecordReadMode read_mode, Executor* executor);
  ~RecordSource();

  /// Does a bounded part of the work of finding the schema, which may take a pass over all the content. Call it until
  /// it returns true, before any other method.
  bool prepare();

  /// In place of prepare(), for a caller that has types of its own for the values. It takes no pass over the content.
  /// Where the schema would be inferred, schema() stays null, and the records are as the parser gives them.
  void prepare_without_inference();

  /// Call it before prepare() to save the pass that infers the schema of large content. The schema is then a guess from
  /// the first records, and reading throws Error at a record that would change it. So after any Error while
  /// is_guessed(), the caller must drop all its results and start again, with a source that does not guess.
  void allow_guess() { may_guess_ = true; }

  /// Call it before the first record if you read Type::compared_as in schema(). A guess may otherwise lack that for a
  /// column of words with a late cell such as `08`. See SchemaInference::accept_new_comparisons().
  void require_comparison_types() { requires_comparison_types_ = true; }

  /// Whether records are left that may prove the schema wrong.
  bool is_guessed() const { return is_guessed_; }

  /// For a caller that needs no more records: reads some of them. Call it for as long as is_guessed().
  void check_guess();

  const SchemaPtr& schema() const { return schema_; }

  /// Call it before the first record of a pass if only the top-level fields of these names are needed. Records may then
  /// lack the others, and a guessed schema may be wrong about those.
  void select_fields(const std::vector<std::string>& names);

  /// Reads the next few megabytes in pieces, on all idle threads, and returns true. Returns false if the next record
  /// must come from next(), as all do if the content is small or its format cannot be cut. That is quick, so read so:
  ///
  ///     for (Record record;;) {
  ///       if (source.read_pieces(make_consumer)) continue;
  ///       if (!source.next(record)) break;
  ///       use(record);
  ///     }
  ///
  /// Each record is then either committed by a consumer or returned by next(), in the order of the content. No consumer
  /// outlives the call.
  bool read_pieces(const PieceConsumerFactory& make_consumer) { return may_cut_ && cut_and_read(make_consumer); }

  /// Reads the next record, which stays valid until the next call. Returns false at the end. Throws CoercionError if
  /// the record does not fit the schema.
  bool next(Record& record);

  /// For RecordReadMode::raw: the record's fields, converted to the kinds that inference found. The record is
  /// unchanged.
  Value with_inferred_kinds(Record& record) const;

  /// The names of a header, in its order. Empty if the format has none.
  const std::vector<std::string>& columns() const { return columns_; }

  /// Starts another pass from the first record. The new source is already prepared. Throws Error while is_guessed().
  std::unique_ptr<RecordSource> reopen() const;

  /// The bytes read so far, in all passes.
  std::uint64_t progress() const;

  /// For an error message about the record that next() last returned or refused: `record 3, line 7`. Empty if there is
  /// no such record, as after a parser's error, which gives its own location.
  std::string location() const;

 private:
  struct Reopened {};
  RecordSource(const RecordSource& earlier, Reopened tag);

  class ConvertingConsumer;

  void start_pass();
  bool infer_some();
  bool guess();
  void end_inference();
  bool read_round(const PieceConsumerFactory& make_consumer);
  bool cut_and_read(const PieceConsumerFactory& make_consumer);
  bool parse(Record& record);
  void check_record(const Record& record, SchemaInference* guess);
  void give_inferred_kinds(Record& record) const;
  void conform(Record& record) const;

  const RecordReader& reader_;
  FlowFile flowfile_;
  RecordReadMode read_mode_;
  Executor* executor_;
  SchemaPtr given_;
  SchemaPtr schema_;
  /// `schema_` after each gain of a Type::compared_as. The last one applies, and records may point into any.
  std::vector<SchemaPtr> revisions_;
  std::vector<std::string> columns_;
  const ValueFormats& inferred_formats_;
  bool is_inferred_ = false;
  bool may_run_ahead_ = false;
  bool runs_ahead_ = false;
  bool may_cut_ = false;
  bool may_guess_ = false;
  bool is_guessed_ = false;
  bool requires_comparison_types_ = false;
  std::unique_ptr<SchemaInference> inference_;
  std::unique_ptr<SchemaInference> guess_;  ///< what `inference_` had seen at the guess or its last revision
  std::unique_ptr<RecordParser> parser_;    ///< declared after all that it may use on another thread
  std::unique_ptr<PieceReader> pieces_;
  Record sample_;
  std::uint64_t count_ = 0;
  std::uint64_t earlier_bytes_ = 0;
  bool has_record_ = false;
};

/// A required property that names a record reader.
PropertySpec record_reader_property(std::string name = "Record Reader");

}  // namespace sluice::records
