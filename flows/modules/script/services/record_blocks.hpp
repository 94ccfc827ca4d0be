#pragma once

// A block is the form in which records pass between the engine and a worker: a JSON array of objects, with tags for the
// values that JSON lacks. See "Services and records" in docs/internals/worker-protocol.md.

#include <cstddef>
#include <string>
#include <string_view>

#include <sluice/flows/sdk/json.hpp>
#include <sluice/flows/sdk/record_schema.hpp>

namespace sluice::script_module {

/// Builds one block after another. Not thread-safe.
///
///     while (!printer.is_full() && source.next(record)) printer.add(record.fields, source.schema().get());
///     send(printer.finish(), printer.has_tags());
///     printer.clear();
class BlockPrinter {
 public:
  /// Small enough for a block's values to stay in the processor's cache.
  static constexpr ByteSize full_size = kibibytes(64);
  /// The most that one record may take in a block.
  static constexpr ByteSize max_record_size = mebibytes(128);

  BlockPrinter() { clear(); }

  /// `schema` tells decimals from other numbers and NaN from a string, and may be null. Throws Error if the record
  /// cannot be printed, and the block is then of no use until clear().
  void add(const records::Value& object, const records::Schema* schema);

  std::size_t count() const { return count_; }
  bool is_full() const { return writer_.text().size() >= full_size.bytes; }

  /// If it has none, any JSON parser that knows NaN gives the records' values.
  bool has_tags() const { return has_tags_; }

  /// Ends the block. The view is valid until clear().
  std::string_view finish();
  void clear();

 private:
  void print_value(const records::Value& value, const records::Type* type);
  void print_number(std::string_view digits, const records::Type* type);
  void print_temporal(const records::Value& value);
  void print_object(const records::Value& object, const records::Schema* schema, const records::Type* item_type);
  void begin_tag(std::string_view tag);

  json::JsonWriter writer_;
  std::size_t count_ = 0;
  bool has_tags_ = false;
};

/// Reads the records of a block. Not thread-safe.
///
///     BlockParser parser(block);
///     for (records::Record record; parser.next(record);) use(record.fields);
class BlockParser {
 public:
  /// Both must outlive the parser and its records. A time or a timestamp gets the unit of its field in `schema`, and
  /// otherwise milliseconds. That may be null.
  explicit BlockParser(std::string_view block, const records::Schema* schema = nullptr);

  /// Clears the record's arena, and sets its fields and Record::is_verbatim. They are valid until the next call.
  /// Returns false at the end. Throws Error if the text is not a block.
  bool next(records::Record& record);

 private:
  std::string_view rest_;
  const records::Schema* schema_;
  json::TokenList tokens_;
  json::Value tree_;  ///< of a record that `tokens_` has declined
  bool has_begun_ = false;
};

}  // namespace sluice::script_module
