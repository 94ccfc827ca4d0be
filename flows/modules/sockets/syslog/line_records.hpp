#pragma once

// What SyslogReader and Syslog5424Reader share: content with a message on each line, and a fixed schema.

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include <sluice/flows/modules/sockets/syslog/parser.hpp>
#include <sluice/flows/sdk/charsets.hpp>
#include <sluice/flows/sdk/line_reader.hpp>
#include <sluice/flows/sdk/records/record_reader.hpp>

namespace sluice::sockets_module {

/// The first fields of both schemas, and how many they are.
enum SyslogField : std::uint8_t {
  priority_field,
  severity_field,
  facility_field,
  version_field,
  timestamp_field,
  hostname_field,
  body_field,
  shared_field_count,
};

/// A reader's properties, and the schema that follows from them.
struct SyslogRecordFormat {
  /// The schema has the shared fields, then `own_fields`, and then perhaps `_raw`.
  SyslogRecordFormat(Setup& setup, std::string schema_name, records::TypeKind timestamp_kind,
                     const std::vector<records::Field>& own_fields);

  /// A spec with those properties.
  static Spec spec();

  codecs::ContentCharset charset;
  bool has_raw_field;
  records::SchemaPtr schema;
};

/// Gives a record for each line that is not blank. A line ends with LF, CRLF or CR.
class SyslogLineParser : public records::ReadAheadCapableParser {
 public:
  /// The format must outlive the parser.
  SyslogLineParser(Content content, const SyslogRecordFormat& format);

  bool next(records::Record& record) final;
  std::uint64_t progress() const final { return lines_.text().bytes_read(); }
  const std::shared_ptr<std::string>& memory() const final { return lines_.text().memory(); }
  std::uint64_t line() const final { return lines_.number(); }
  records::SchemaPtr own_schema() final { return format_.schema; }

 protected:
  /// Gives the fields, which are null and in the schema's order, their values. Throws Error.
  virtual void parse(std::string_view line, std::span<records::Member> fields, records::Arena& arena) = 0;

  /// Sets the shared fields, each as a string or null.
  static void set_shared_fields(const SyslogMessage& message, std::span<records::Member> fields);
  static records::Value string_or_null(std::string_view text);

  [[noreturn]] void fail(std::string_view problem) const;

 private:
  const SyslogRecordFormat& format_;
  formats::LineReader lines_;
};

}  // namespace sluice::sockets_module
