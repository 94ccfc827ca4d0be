#include <sluice/flows/modules/sockets/syslog/line_records.hpp>

namespace sluice::sockets_module {
namespace {

class SyslogRecordParser final : public SyslogLineParser {
 public:
  using SyslogLineParser::SyslogLineParser;

 private:
  void parse(std::string_view line, std::span<records::Member> fields, records::Arena& /*arena*/) override {
    SyslogMessage message;
    if (const auto error = parse_syslog(line, message)) fail("it is no syslog message: " + error->text());
    set_shared_fields(message, fields);
    fields[body_field].value = records::Value::string(message.body);  // even an empty one
  }
};

class SyslogReader final : public records::RecordReader {
 public:
  explicit SyslogReader(Setup& setup)
      : RecordReader(setup, records::Typing::typed),
        format_(setup, "default-syslog-schema", records::TypeKind::string, {}) {}

 private:
  std::unique_ptr<records::RecordParser> parser(const FlowFile& flowfile, const records::SchemaPtr&) const override {
    return std::make_unique<SyslogRecordParser>(flowfile.content(), format_);
  }

  SyslogRecordFormat format_;
};

}  // namespace

Spec syslog_reader_spec() {
  Spec spec = SyslogRecordFormat::spec();
  spec.type = "SyslogReader";
  spec.summary = "Reads each line as a syslog message in either format, and gives its parts as a record.";
  spec.details =
      "It takes the messages that ParseSyslog does. A record has the strings `priority`, `severity`, `facility`, "
      "`version`, `timestamp`, `hostname` and `body`, with null for a part that the message lacks. Blank lines and a "
      "byte order mark are skipped. A line that is no message, has bytes that the character set lacks, or is longer "
      "than 16 MB fails the flowfile, and the reason gives its number. Each line must begin with its `<PRIORITY>`, "
      "which the files in `/var/log` usually leave out.";
  spec.create_service = construct_service<SyslogReader>;
  return spec;
}

}  // namespace sluice::sockets_module
