#pragma once

// Record writers: the services that turn records into a flowfile's content.
//
// To use one, derive from RecordProcessor or RecordTransformer, which drive it for you. Any other processor can put
// record_writer_property() in its spec, keep `setup.service<RecordWriter>("Record Writer")`, and write like this:
//
//     const auto sink = writer->open(flowfile, schema);
//     sink->write(record);
//     sink->finish();
//     step.content().write(sink->bytes());
//     flowfile.set_content(step.content().finish());
//     sink->set_attributes(flowfile);
//
// To provide one, derive from RecordWriter, return a RecordPrinter for your format from printer(), and set
// Spec::provides to RecordWriter::kind and Spec::create_service to `construct_service<YourWriter>`. The printer only
// appends bytes to a string. RecordSink adds what all formats share: it chooses the schema, converts each record to it,
// and sets the attributes.

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/records/value_formats.hpp>
#include <sluice/flows/sdk/records/format_properties.hpp>
#include <sluice/flows/sdk/records/schema_access.hpp>

namespace sluice::records {

/// Prints one flowfile's content: begin(), print() for each record, and end(). Each appends to `out`, which the caller
/// may empty between calls. One thread uses a printer at a time. Thousands may be open at once, so keep it small.
class RecordPrinter {
 public:
  virtual ~RecordPrinter() = default;

  /// Called before begin() if there will be exactly one record, which then needs no enclosing array or root element.
  virtual void expect_single_record() {}

  /// Called before begin() if a field that a record lacks is to be left out, where the format allows that.
  virtual void keep_own_fields() {}

  virtual void begin(std::string& /*out*/) {}

  /// Prints the schema's fields of the record. The record may lack some, have others, and have them in any order: see
  /// Schema::align(). Unless needs_exact_types(), a value may be of another kind than its field's type; to_text()
  /// prints any. Throws CoercionError for a value that the format cannot hold.
  virtual void print(const Record& record, std::string& out) = 0;

  virtual void end(std::string& /*out*/) {}

  /// Called after end(). Returns true if it is now ready for begin() again, which saves making a printer for each of
  /// many small contents.
  virtual bool restart() { return false; }

  /// Returns a printer with which another thread can print records for this one, or null if the format does not allow
  /// that. What its print() gives must not depend on earlier records. If the fork can restart(), many contents may
  /// share one printer: append() must then add just the bytes that it is given, except for the first record, and end()
  /// must print the same after any number of records.
  virtual std::unique_ptr<RecordPrinter> fork() const { return nullptr; }

  /// In place of print(): takes what a fork printed for one or more records, in one call of its print() for each.
  /// The result must be that of print().
  virtual void append(std::string_view printed, std::string& out) { out += printed; }

  /// Whether records are converted to the schema even when it is inherited.
  virtual bool needs_exact_types() const { return false; }

  virtual std::string mime_type() const = 0;
};

class RecordSink;

/// What a RecordSink does to each record before it is printed.
enum class RecordWriteMode {
  conformed,  ///< converts it to the writer's own schema, if that has one
  raw,        ///< converts it only if the format cannot do otherwise
  given,      ///< converts it to the schema that the caller gives, even if the writer has its own
};

/// The base of writer services. Its methods are called from several threads at once.
///
/// With RecordWriter::properties() in its spec, the flow can give the writer a schema; without, it uses that of the
/// records. The spec may also have the properties of format_properties.hpp.
class RecordWriter : public Service {
 public:
  static constexpr auto kind = "record writer";

  /// SchemaAccess::properties() and `Schema Write Strategy`. `own` are the format's write strategies besides
  /// `no-schema`, `schema-name`, `full-schema-attribute` and `schema-reference-writer`; the first, if there is one, is
  /// the default.
  static std::vector<PropertySpec> properties(std::vector<Choice> own = {});

  /// Starts a new content for records of `schema`. Expressions in the writer's properties read `flowfile`. Throws Error
  /// if the writer's own schema cannot be found, and Outage if its registry does not answer. The sink must not outlive
  /// the service.
  std::unique_ptr<RecordSink> open(const FlowFile& flowfile, const SchemaPtr& schema,
                                   RecordWriteMode write_mode = RecordWriteMode::conformed) const;

  /// The schema that its properties name, or null if it takes that of the records. Throws as open() does.
  SchemaPtr own_schema(const FlowFile& flowfile) const { return access_.find(flowfile); }

  /// Whether its properties make it read a flowfile's attributes.
  bool reads_attributes() const { return access_.reads_attributes(); }

  /// Whether a row with a Record::cell_count_error is printed with just its own cells, so that the schema need not have
  /// them.
  virtual bool prints_ragged_rows() const { return false; }

  const ValueFormats& formats() const { return formats_; }

 protected:
  explicit RecordWriter(Setup& setup);

  const std::string& write_strategy() const { return write_strategy_; }
  bool writes_references() const { return references_ != nullptr; }

  /// Makes a printer. The schema and this service outlive it. The flowfile does not, so copy what you need of it.
  virtual std::unique_ptr<RecordPrinter> printer(const FlowFile& flowfile, const SchemaPtr& schema) const = 0;

 private:
  friend class RecordSink;

  SchemaAccess access_;
  ValueFormats formats_;
  std::string write_strategy_;
  std::shared_ptr<SchemaReferenceWriter> references_;  ///< null under any other write strategy than its own
};

/// Turns records into the bytes of one flowfile's content. Not thread-safe.
class RecordSink {
 public:
  RecordSink(const RecordWriter& writer, const FlowFile& flowfile, const SchemaPtr& schema, RecordWriteMode write_mode);

  /// Call it before write(). See RecordPrinter::expect_single_record().
  void expect_single_record() { printer_->expect_single_record(); }

  /// Leaves the record as it is. Throws CoercionError.
  void write(const Record& record);
  void finish();

  /// Returns a sink with which another thread can print records, or null if the format does not allow that. Give it
  /// records only through print().
  std::unique_ptr<RecordSink> fork() const;

  /// For a fork: adds the record to `printed`. Throws CoercionError.
  void print(const Record& record, std::string& printed);

  /// In place of write(): takes `count` records that were printed by a fork, of this sink or of one that was opened
  /// alike.
  void append(std::string_view printed, std::uint64_t count);

  /// After finish(): empties bytes(), and begins another content with the same settings. Returns false if the format
  /// cannot do that, so that a new sink is needed.
  bool restart();

  /// The reference to the schema that the content begins with. Empty if there is none.
  const std::string& header() const { return header_; }

  /// The bytes printed so far. The caller may take them and clear the string at any time.
  std::string& bytes() { return bytes_; }

  std::uint64_t count() const { return count_; }
  const SchemaPtr& schema() const { return schema_; }

  /// Sets `record.count`, `mime.type` and what the write strategy asks for.
  void set_attributes(FlowFile& flowfile) const;

 private:
  RecordSink(const RecordSink& original, std::unique_ptr<RecordPrinter> printer);

  void begin();

  const RecordWriter& writer_;
  SchemaPtr schema_;
  std::unique_ptr<RecordPrinter> printer_;
  bool converts_ = false;
  bool keeps_verbatim_ = false;
  Record converted_;
  std::string header_;
  std::string bytes_;
  std::uint64_t count_ = 0;
};

/// A required property that names a record writer.
PropertySpec record_writer_property(std::string name = "Record Writer");

}  // namespace sluice::records
