#pragma once

// A format supplies a RecordPrinter, which appends bytes to a string. A RecordSink adds what all formats share:
// choosing the schema, converting each record to it, and the attributes.

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <sluice/flows/records/value_formats.hpp>
#include <sluice/flows/sdk/records/format_properties.hpp>
#include <sluice/flows/sdk/records/schema_access.hpp>

namespace sluice::records {

/// Prints one content. The caller may drain `out` between calls. Thousands may be open at once, so one holds little.
class RecordPrinter {
 public:
  virtual ~RecordPrinter() = default;

  /// Says, before begin(), that there will be just one record, which need not be wrapped as a set is.
  virtual void expect_single_record() {}

  /// Says, before begin(), that a record is to get no field that it lacks, where the format allows that.
  virtual void keep_own_fields() {}

  virtual void begin(std::string& /*out*/) {}

  /// Prints the schema's fields of the record, which may lack some, have others, and have them in any order
  /// (Schema::align). Unless RecordPrinter::needs_exact_types(), a value may be of another kind than its field's type.
  /// Throws CoercionError for a value that the format cannot hold.
  virtual void print(const Record& record, std::string& out) = 0;

  virtual void end(std::string& /*out*/) {}

  /// Whether records are converted to the schema even when it is inherited.
  virtual bool needs_exact_types() const { return false; }

  virtual std::string mime_type() const = 0;
};

class RecordSink;

/// What a sink does to a record.
enum class RecordWriteMode {
  conformed,  ///< converts it to the writer's own schema, if that has one
  raw,        ///< converts it only if the format cannot do otherwise
};

/// The service "record writer". Its spec may have RecordWriter::properties() and temporal_format_properties().
class RecordWriter : public Service {
 public:
  static constexpr auto kind = "record writer";

  /// SchemaAccess::properties() and `Schema Write Strategy`. `own` are the format's write strategies besides
  /// `no-schema`, `schema-name` and `full-schema-attribute`; the first, if there is one, is the default.
  static std::vector<PropertySpec> properties(std::vector<Choice> own = {});

  /// `schema` is that of the records that it will be given. Throws Error if its own schema cannot be found. The sink
  /// must not outlive the service.
  std::unique_ptr<RecordSink> open(const FlowFile& flowfile, const SchemaPtr& schema,
                                   RecordWriteMode writing = RecordWriteMode::conformed) const;

  /// Whether a Record::ragged row is printed with just its own cells, so that the schema need not have them.
  virtual bool prints_ragged_rows() const { return false; }

  const ValueFormats& formats() const { return formats_; }

 protected:
  explicit RecordWriter(Setup& setup);

  const std::string& write_strategy() const { return write_strategy_; }

  /// The schema outlives the printer, which copies what it needs of the flowfile.
  virtual std::unique_ptr<RecordPrinter> printer(const FlowFile& flowfile, const SchemaPtr& schema) const = 0;

 private:
  friend class RecordSink;

  SchemaAccess access_;
  ValueFormats formats_;
  std::string write_strategy_;
};

/// Turns records into the bytes of one content.
class RecordSink {
 public:
  RecordSink(const RecordWriter& writer, const FlowFile& flowfile, const SchemaPtr& schema, RecordWriteMode writing);

  /// Before anything is written. See RecordPrinter::expect_lone_record().
  void expect_single_record() { printer_->expect_single_record(); }

  /// Leaves the record as it is. Throws CoercionError.
  void write(const Record& record);
  void finish();

  /// What it has printed so far. Drain it at will.
  std::string& bytes() { return bytes_; }

  std::uint64_t count() const { return count_; }
  const SchemaPtr& schema() const { return schema_; }

  /// Sets `record.count`, `mime.type` and what the write strategy asks for.
  void set_attributes(FlowFile& flowfile) const;

 private:
  const RecordWriter& writer_;
  SchemaPtr schema_;
  std::unique_ptr<RecordPrinter> printer_;
  bool converts_ = false;
  bool keeps_verbatim_ = false;
  Record converted_;
  std::string bytes_;
  std::uint64_t count_ = 0;
};

/// The property `Record Writer`, or one like it.
PropertySpec record_writer_property(std::string name = "Record Writer");

}  // namespace sluice::records
