#pragma once

// Makes records of a log: each line that a Grok expression matches starts one, and the lines after it may continue it.

#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/modules/standard/grok/grok.hpp>
#include <sluice/flows/sdk/line_reader.hpp>
#include <sluice/flows/sdk/records/record_reader.hpp>

namespace sluice::standard_module {

/// A reader's expressions, and the schema that follows from them. Immutable.
struct LogFormat {
  /// `text` has an expression on each line. Throws Error.
  LogFormat(std::string_view text, const GrokPatterns& patterns, Grok::Captures captures);

  std::vector<Grok> expressions;
  /// A string for each capture, and then `stackTrace` and `_raw`.
  records::SchemaPtr schema;
  /// For each expression, the index in the schema of each of its fields.
  std::vector<std::vector<std::size_t>> positions;
  /// The indexes of the outermost named captures, in order. Lines that continue a record go to the last with a value.
  std::vector<std::size_t> message_positions;
};

/// What becomes of a line that no expression matches, and that is no part of a stack trace.
enum class UnmatchedLine : std::uint8_t { append, skip, raw };

class LogParser final : public records::RecordParser {
 public:
  /// `given` is the schema that the reader's properties name, or null.
  LogParser(Content content, const codecs::ContentCharset& charset, std::shared_ptr<const LogFormat> format,
            UnmatchedLine unmatched, records::SchemaPtr given);

  bool next(records::Record& record) override;
  std::uint64_t progress() const override { return lines_.text().bytes_read(); }
  std::string location() const override { return records::line_location(first_line_); }
  records::SchemaPtr own_schema() override { return format_->schema; }

 private:
  bool read_line();
  bool match_line();
  void set_captures(std::span<records::Member> fields, records::Arena& arena) const;
  void read_continuation();
  void append_to_message(std::span<records::Member> fields, records::Arena& arena) const;
  void add_line(std::string& text) const;

  formats::LineReader lines_;
  std::shared_ptr<const LogFormat> format_;
  UnmatchedLine unmatched_;
  records::SchemaPtr given_;
  std::deque<Matcher> matchers_;  ///< for each expression

  std::string_view line_;
  std::optional<std::size_t> matched_;  ///< the expression that matches `line_`, while that has not become a record
  std::uint64_t first_line_ = 0;

  // Of the current record, with a line break before each line.
  std::string raw_;
  std::string continuation_;
  std::string stack_trace_;
};

}  // namespace sluice::standard_module
