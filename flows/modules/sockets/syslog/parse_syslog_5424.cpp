#include <sluice/flows/modules/sockets/syslog/attributes.hpp>
#include <sluice/flows/modules/sockets/syslog/structured_data.hpp>
#include <sluice/flows/sdk/charsets.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sockets_module {
namespace {

constexpr auto nil_policy = "NIL Policy";
constexpr auto include_body = "Include Message Body in Attributes";

constexpr AttributeKey app_name_key = "syslog.appName";
constexpr AttributeKey process_id_key = "syslog.procid";
constexpr AttributeKey message_id_key = "syslog.messageid";

enum class NilPolicy { omit, null, dash };

NilPolicy read_nil_policy(const Setup& setup) {
  const std::string policy = setup.text(nil_policy);
  return policy == "OMIT" ? NilPolicy::omit : policy == "DASH" ? NilPolicy::dash : NilPolicy::null;
}

/// A body may have several lines, as a stack trace does. But if one of them is a message, the content is a log file.
bool has_further_message(std::string_view text) {
  if (!has_line_break(text)) return false;
  for (std::size_t at = text.find_first_of("\r\n"); at != std::string_view::npos;) {
    const std::size_t start = at + 1;
    at = text.find_first_of("\r\n", start);
    if (SyslogMessage message; !parse_syslog(text.substr(start, at - start), message)) return true;
  }
  return false;
}

class ParseSyslog5424 final : public Plain {
 public:
  explicit ParseSyslog5424(Setup& setup)
      : charset_(read_charset(setup)),
        nil_policy_(read_nil_policy(setup)),
        includes_body_(setup.boolean(include_body)),
        keeps_escapes_(setup.boolean(keep_escapes_property)),
        success_(setup.relationship("success")) {}

  Relationship process(FlowFile& flowfile, Step& step) const override {
    if (std::string problem = message_size_problem(flowfile); !problem.empty()) return step.fail(std::move(problem));
    const Pooled<std::string> buffer;
    const std::string_view bytes = step.read(flowfile);
    const std::string_view decoded = charset_.decode_for_search(bytes, *buffer).text;
    if (charset_.is_utf8 && decoded.data() != bytes.data())
      return step.fail("it has bytes that are not UTF-8: set Character Set to that of the message");

    const std::string_view text = trim(decoded);
    const Pooled<std::vector<StructuredItem>> items;
    Rfc5424Message message;
    if (const auto error = parse_rfc5424(text, message, *items))
      return step.fail("it is no syslog message of RFC 5424: " + error->text());
    if (has_further_message(text))
      return step.fail("it has more than one message: split it with SplitText, or read it with Syslog5424Reader");

    set_header(message, flowfile);
    set_parameters(*items, flowfile);
    if (includes_body_ && !message.body.empty()) flowfile.set(syslog_body_key, message.body);
    return success_;
  }

 private:
  void set_header(const Rfc5424Message& message, FlowFile& flowfile) const {
    const auto set = [&](AttributeKey key, std::string_view value) {
      if (value.empty() && nil_policy_ == NilPolicy::omit) return;
      set_or_remove(flowfile, key, value.empty() && nil_policy_ == NilPolicy::dash ? "-" : value);
    };
    set_priority_and_version(message, flowfile);
    set(syslog_timestamp_key, message.timestamp);
    set(syslog_hostname_key, message.hostname);
    set(app_name_key, message.app_name);
    set(process_id_key, message.process_id);
    set(message_id_key, message.message_id);
  }

  void set_parameters(const std::vector<StructuredItem>& items, FlowFile& flowfile) const {
    const Pooled<std::string> name;
    const Pooled<std::string> buffer;
    for (const StructuredItem& item : items) {
      if (!item.is_parameter) continue;
      append_parameter_name(item, name->assign("syslog.structuredData.").append(item.element).append("."));
      flowfile.set(*name, keeps_escapes_ ? item.value : unescape_parameter(item.value, *buffer));
    }
  }

  codecs::ContentCharset charset_;
  NilPolicy nil_policy_;
  bool includes_body_;
  bool keeps_escapes_;
  Relationship success_;
};

}  // namespace

Spec parse_syslog_5424_spec() {
  Spec spec{
      .type = "ParseSyslog5424",
      .summary = "Copies the parts of a syslog message of RFC 5424, with its structured data, into attributes.",
      .details =
          "The content is one message of at most 16 MB, with up to 1,000 elements and parameters of structured data. "
          "Its body may have several lines, unless one of them is a syslog message too. The content is unchanged.\n\n"
          "Unlike NiFi, it takes any character in the body and in values, keeps the spaces inside the body, and undoes "
          "the escapes in values. If a parameter is repeated, as in `[origin ip=\"a\" ip=\"b\"]`, the last is `ip` and "
          "the earlier ones, which NiFi drops, are `ip[1]`, `ip[2]` and so on.",
      .properties = {character_set_spec(),
                     {.name = nil_policy,
                      .summary = "What a `-` in the header does to its attribute: `OMIT` leaves it as it is, `NULL` "
                                 "removes it, and `DASH` sets it to `-`.",
                      .type = PropertyType::choice,
                      .default_value = "NULL",
                      .choices = {{"OMIT"}, {"NULL"}, {"DASH"}}},
                     {.name = include_body,
                      .summary = "Whether it sets `syslog.body`.",
                      .type = PropertyType::boolean,
                      .default_value = "true"}},
      .relationships = {{"success", "Messages, with their attributes."},
                        {"failure", "Flowfiles that are not one message of RFC 5424, unchanged."}},
      .writes = syslog_attribute_specs(),
      .example = R"({"NIL Policy": "DASH"})",
      .create = construct<ParseSyslog5424>,
      .nifi = {.old_keys = {{"nil_policy", nil_policy}, {"include_policy", include_body}}},
  };
  add_keep_escapes_property(spec);
  spec.writes.insert(spec.writes.end(),
                     {{"syslog.appName", "The application that sent the message."},
                      {"syslog.procid", "Its process id."},
                      {"syslog.messageid", "The type of the message."},
                      {"syslog.structuredData.ELEMENT.NAME", "The value of each parameter of the structured data."}});
  return spec;
}

}  // namespace sluice::sockets_module
