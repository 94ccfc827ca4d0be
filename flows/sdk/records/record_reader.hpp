#pragma once

// A format supplies a RecordParser, which gives records as the content has them. A RecordSource adds what all formats
// share: finding or inferring the schema, and converting each record to it.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <sluice/flows/base/executor.hpp>
#include <sluice/flows/records/inference.hpp>
#include <sluice/flows/sdk/records/format_properties.hpp>
#include <sluice/flows/sdk/records/schema_access.hpp>

namespace sluice::records {

/// One pass over one content, in bounded memory. For bad content any call throws Error, which gives the line.
class RecordParser {
 public:
  virtual ~RecordParser() = default;

  /// Sets Record::fields, or returns false at the end. The arena has been cleared. The values may point into the parser
  /// until the next call.
  virtual bool next(Record& record) = 0;

  /// How many bytes it has worked through, roughly. Turns are measured by it.
  virtual std::uint64_t progress() const = 0;

  /// For a message, where the last record begins: `line 7`. Empty if the format has no lines. It may be slow.
  virtual std::string location() const = 0;

  /// The schema that the content itself states, as Avro's does. Records must then be of it, and nothing is inferred.
  virtual SchemaPtr own_schema() { return nullptr; }

  /// Fields that an inferred schema has even if there is no record, such as a header's.
  virtual std::vector<std::string> known_names() { return {}; }

  /// Says that the caller judges records itself, so a row with too many or too few cells is to be given with
  /// Record::ragged set.
  virtual void allow_ragged_rows() {}
};

/// For RecordParser::location(): `line 7`.
std::string line_location(std::uint64_t line);

/// A parser whose records can outlast the next call, so that it may run ahead of its reader. It leaves alone what the
/// arena holds already.
class ReadAheadCapableParser : public RecordParser {
 public:
  /// What the last record points into, besides its arena and the parser's names. That stays as it is while it is
  /// shared.
  virtual const std::shared_ptr<std::string>& memory() const = 0;

  /// Where the last record begins, from 1.
  virtual std::uint64_t line() const = 0;

  std::string location() const final { return line_location(line()); }
};

/// What a source does to a record.
enum class RecordReadMode {
  conformed,  ///< converts it to the schema, drops other fields, and throws CoercionError
  raw,        ///< leaves it as the parser gave it
};

class RecordSource;

/// The service "record reader". Its spec has SchemaAccess::properties(), and may have temporal_format_properties().
class RecordReader : public Service {
 public:
  static constexpr auto kind = "record reader";

  /// Throws Error if the schema cannot be found. The source must not outlive the service, nor be read after the crew
  /// has gone, which may parse ahead for it.
  std::unique_ptr<RecordSource> open(const FlowFile& flowfile, RecordReadMode reading = RecordReadMode::conformed,
                                     Executor* crew = nullptr) const;

  Typing typing() const { return typing_; }
  const ValueFormats& formats() const { return formats_; }

 protected:
  RecordReader(Setup& setup, Typing typing) : access_(setup), formats_(read_value_formats(setup)), typing_(typing) {}

  const SchemaAccess& access() const { return access_; }

  /// `schema` is the one that the properties name, or null. The parser copies what it needs of the flowfile.
  virtual std::unique_ptr<RecordParser> parser(const FlowFile& flowfile, const SchemaPtr& schema) const = 0;

  /// The schema of the records, where that is only a part of the one that the properties name.
  virtual SchemaPtr select(SchemaPtr schema) const { return schema; }

  virtual bool infers_temporal_types() const { return true; }

  /// Whether a record does not fit if it lacks a value for a field that is not nullable.
  virtual bool requires_values() const { return false; }

 private:
  friend class RecordSource;

  SchemaAccess access_;
  ValueFormats formats_;
  Typing typing_;
};

/// The records of one flowfile. Any call throws Error if the content is bad.
class RecordSource {
 public:
  RecordSource(const RecordReader& reader, FlowFile flowfile, RecordReadMode reading, Executor* crew);
  ~RecordSource();

  /// Does a little of the work of finding the schema, which may take a pass over all the content. Call it until it
  /// returns true, before any of the rest.
  bool prepare();

  const SchemaPtr& schema() const { return schema_; }

  /// Returns false at the end.
  bool next(Record& record);

  /// Under RecordReadMode::raw, the record's fields with the kinds that inference found for them. The record stays as
  /// it is.
  Value with_inferred_kinds(Record& record) const;

  /// The names of a header, in its order. Empty if the format has none.
  const std::vector<std::string>& columns() const { return columns_; }

  /// Another pass from the start, which is prepared already.
  std::unique_ptr<RecordSource> reopen() const;

  /// The bytes worked through, in all passes.
  std::uint64_t progress() const;

  /// For a message about the record that next() last gave or found not to fit: `record 3, line 7`. Empty if there is no
  /// such record, as after an error of the parser, which names its own place.
  std::string location() const;

 private:
  void start_pass();
  bool parse(Record& record);
  void conform(Record& record) const;

  const RecordReader& reader_;
  FlowFile flowfile_;
  RecordReadMode reading_;
  Executor* crew_;
  SchemaPtr given_;
  SchemaPtr schema_;
  std::vector<std::string> columns_;
  ValueFormats inferred_formats_;
  bool is_inferred_ = false;
  bool may_run_ahead_ = false;
  bool runs_ahead_ = false;
  std::unique_ptr<RecordParser> parser_;  ///< after all that it may be using on another thread
  std::unique_ptr<SchemaInference> inference_;
  Record sample_;
  std::uint64_t count_ = 0;
  std::uint64_t earlier_bytes_ = 0;
  bool has_record_ = false;
};

/// The property `Record Reader`, or one like it.
PropertySpec record_reader_property(std::string name = "Record Reader");

}  // namespace sluice::records
