#include <sluice/flows/modules/sockets/syslog/attributes.hpp>
#include <sluice/flows/sdk/charsets.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sockets_module {
namespace {

class ParseSyslog final : public Plain {
 public:
  explicit ParseSyslog(Setup& setup) : charset_(read_charset(setup)), success_(setup.relationship("success")) {}

  Relationship process(FlowFile& flowfile, Step& step) const override {
    if (std::string problem = message_size_problem(flowfile); !problem.empty()) return step.fail(std::move(problem));
    const Pooled<std::string> buffer;
    SyslogMessage message;
    if (const auto error = parse_syslog(charset_.decode_for_search(step.read(flowfile), *buffer).text, message))
      return step.fail("it is no syslog message: " + error->text());
    if (has_line_break(message.body))
      return step.fail("it has more than one line: split it with SplitText, or read it with SyslogReader");
    set_syslog_attributes(message, flowfile);
    return success_;
  }

 private:
  codecs::ContentCharset charset_;
  Relationship success_;
};

}  // namespace

Spec parse_syslog_spec() {
  return {
      .type = "ParseSyslog",
      .summary = "Copies the parts of a syslog message, in either of its two formats, into attributes.",
      .details =
          "The content is one line of at most 16 MB: `<PRIORITY>`, perhaps a version, a timestamp, a host name and the "
          "body. The timestamp is that of RFC 3164, `Feb 29 13:05:09`, or of RFC 5424, `2024-02-29T13:05:09Z`. The "
          "rest of RFC 5424's header stays in the body; ParseSyslog5424 takes it apart. Bytes that the character set "
          "lacks become U+FFFD in the attributes. The content is unchanged.\n\n"
          "Unlike NiFi, it takes a byte order mark, CRLF at the end, and any IPv6 address as the host name. If a tag "
          "such as `su:` or `cron[12]:` follows the timestamp, the message has no host name and the tag begins the "
          "body.",
      .properties = {character_set_spec()},
      .relationships = {{"success", "Messages, with their attributes."},
                        {"failure", "Flowfiles that are not one syslog message, unchanged."}},
      .writes = syslog_attribute_specs(),
      .example = R"({"Character Set": "ISO-8859-1"})",
      .create = construct<ParseSyslog>,
  };
}

}  // namespace sluice::sockets_module
