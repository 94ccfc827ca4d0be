#include <algorithm>
#include <charconv>

#include <sluice/flows/modules/sockets/send/message_sender.hpp>
#include <sluice/flows/modules/sockets/syslog/parser.hpp>
#include <sluice/flows/sdk/charsets.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sockets_module {
namespace {

constexpr auto protocol_property = "Protocol";
constexpr auto batch_size = "Batch Size";
constexpr auto priority_property = "Message Priority";
constexpr auto version_property = "Message Version";
constexpr auto timestamp_property = "Message Timestamp";
constexpr auto hostname_property = "Message Hostname";
constexpr auto body_property = "Message Body";

// Each of these returns what is wrong with one part of a message, or the empty text. A part that passes is parsed back
// as itself, so it cannot spill into the next part or the next message.

std::string priority_problem(std::string_view priority) {
  constexpr unsigned highest = 23 * 8 + 7;
  unsigned number = 0;
  const auto [end, error] = std::from_chars(priority.begin(), priority.end(), number);
  if (error == std::errc() && end == priority.end() && priority.size() <= 3 && number <= highest) return {};
  return fmt::format("{} is no number from 0 to {}", quote(priority), highest);
}

std::string version_problem(std::string_view version) {
  if (version.empty() || (version.size() == 1 && version[0] >= '1' && version[0] <= '9')) return {};
  return fmt::format("{} is no number from 1 to 9", quote(version));
}

std::string timestamp_problem(std::string_view timestamp) {
  const Pooled<std::string> sample;
  SyslogMessage message;
  if (!parse_syslog(sample->append("<0>").append(timestamp).append(" host body"), message) &&
      (timestamp == "-" || message.timestamp == timestamp))
    return {};
  return fmt::format("{} is no timestamp such as Feb 29 13:05:09 or 2024-02-29T13:05:09Z", quote(timestamp));
}

std::string hostname_problem(std::string_view hostname) {
  const Pooled<std::string> sample;
  SyslogMessage message;
  if (!parse_syslog(sample->append("<0>Jan 1 00:00:00 ").append(hostname).append(" body"), message) &&
      message.hostname == hostname)
    return {};
  return hostname == "-" ? "" : fmt::format("{} is no host name or address", quote(hostname));
}

std::string body_problem(std::string_view body) {
  // Some servers end a message at a zero byte.
  if (!has_line_break(body) && body.find('\0') == std::string_view::npos) return {};
  return "it has a line break or a zero byte, which would begin another message: replace those first";
}

struct Part {
  const char* property;
  std::string (*problem)(std::string_view);
  std::string_view suffix;  ///< follows it in the message, unless it is empty
  Expression expression;
};

Protocol read_protocol(const Setup& setup) {
  return setup.text(protocol_property) == "TCP" ? Protocol::tcp : Protocol::udp;
}

class PutSyslog final : public MessageSender {
 public:
  explicit PutSyslog(Setup& setup)
      : MessageSender(SenderOptions(setup, read_protocol(setup))),
        charset_(read_charset(setup)),
        batch_size_(setup.has(batch_size) ? static_cast<std::size_t>(setup.integer(batch_size)) : SIZE_MAX),
        success_(setup.relationship("success")),
        invalid_(setup.relationship("invalid")) {
    for (Part& part : parts_) {
      part.expression = setup.expression(part.property);
      const std::optional<std::string_view> constant = part.expression.constant();
      if (std::string problem = constant ? part.problem(*constant) : ""; !problem.empty())
        setup.refuse(part.property, std::move(problem));
    }
    if (setup.has(version_property) && !setup.given(timestamp_property)) {
      setup.warn(version_property,
                 "with a version, servers expect a timestamp such as 2024-02-29T13:05:09Z: set Message Timestamp");
    }
    if (constexpr std::string_view ascii = "<13>a\n"; charset_.encode_more(ascii) != ascii)
      setup.refuse(character_set_property,
                   "a message's header and its line end must be ASCII, so use a set such as UTF-8");
  }

  Policy policy() const override {
    Policy policy = MessageSender::policy();
    policy.count = std::min(policy.count, batch_size_);
    return policy;
  }

  Composed compose(const FlowFile& flowfile, MessageOutput& output, Step& /*step*/) const override {
    const Pooled<std::string> message;
    const Pooled<std::string> buffer;
    message->push_back('<');
    for (const Part& part : parts_) {
      const std::string_view text = part.expression.text(flowfile, *buffer);
      if (const std::string problem = part.problem(text); !problem.empty())
        return {invalid_, fmt::format("{}: {}", part.property, problem)};
      if (!text.empty()) message->append(text).append(part.suffix);
    }
    if (!charset_.is_utf8 && !(charset_.keeps_ascii && is_ascii(*message))) {
      std::string encoded = charset_.encode_more(*message);
      if (decode_text(encoded, charset_.name) != *message)
        return {invalid_, fmt::format("{}: it has a character that {} lacks", body_property, charset_.name)};
      *message = std::move(encoded);
    }
    output.add(*message, options().protocol == Protocol::tcp ? "\n" : "");
    return {success_};
  }

 private:
  std::array<Part, 5> parts_{{{priority_property, priority_problem, ">"},
                              {version_property, version_problem, " "},
                              {timestamp_property, timestamp_problem, " "},
                              {hostname_property, hostname_problem, " "},
                              {body_property, body_problem, ""}}};
  codecs::ContentCharset charset_;
  std::size_t batch_size_;
  Relationship success_;
  Relationship invalid_;
};

}  // namespace

Spec put_syslog_spec() {
  Spec spec{
      .type = "PutSyslog",
      .summary = "Sends a syslog message for each flowfile, over UDP, TCP or TLS.",
      .details =
          "The message is `<PRIORITY>VERSION TIMESTAMP HOSTNAME BODY`, from the properties; the content is not sent. "
          "Over TCP a line feed follows it. For RFC 5424, set the version to 1 and the timestamp to "
          "`${now():format(\"yyyy-MM-dd'T'HH:mm:ss.SSSXXX\")}`, and begin the body with the rest of that header, as in "
          "`myapp - - - ${text}`.\n\n"
          "Each part is checked on its own, so an attribute can forge neither another part nor a second message. NiFi "
          "checks only the whole, and sends a priority above 191, a host name with a space or a line break in it, and "
          "`?` for a character that the character set lacks. Here those go to `invalid`.\n\n" +
          sender_details(true, true),
      .properties = sender_properties("5 seconds", true),
      .relationships = {{"success", "Its message was sent."},
                        {"failure", "Its message could not be sent, such as one that is too large for a datagram."},
                        {.name = "invalid",
                         .summary =
                             "Its message would not be valid, as with a line break in the body. Nothing was sent.",
                         .is_failure = true}},
      .example = R"({"Hostname": "logs.example.com", "Protocol": "TCP", "Port": 514, "Message Priority": 14,
                     "Message Body": "sluice: received ${filename}"})",
      .create = construct<PutSyslog>,
      .nifi = {.dropped_keys = {{"Send Buffer Size", "*"}}},
  };
  const auto part = [](const char* name, const char* summary, std::optional<std::string> preset, bool is_required) {
    return PropertySpec{.name = name,
                        .summary = summary,
                        .default_value = std::move(preset),
                        .required = is_required,
                        .expressions = Expressions::flowfile};
  };
  spec.properties.insert(
      spec.properties.end(),
      {{.name = protocol_property,
        .summary = "For TLS, choose `TCP` and give an SSL Context Service.",
        .type = PropertyType::choice,
        .default_value = "UDP",
        .choices = {{"TCP"}, {"UDP"}},
        .dependents = {{"SSL Context Service", "TCP"}}},
       {.name = batch_size,
        .summary = "If set, the most messages that are sent together.",
        .type = PropertyType::integer,
        .expressions = Expressions::environment,
        .minimum = 1},
       {.name = character_set_property,
        .summary = "The character set of the messages.",
        .default_value = "UTF-8",
        .expressions = Expressions::environment},
       part(priority_property, "Eight times the facility, plus the severity: from 0 to 191.", std::nullopt, true),
       part(version_property, "`1` for RFC 5424. Unset for RFC 3164.", std::nullopt, false),
       part(timestamp_property, "Such as `Feb 29 13:05:09` or `2024-02-29T13:05:09Z`, or `-` for none.",
            "${now():format('MMM d HH:mm:ss')}", false),
       part(hostname_property, "The name or address of the host that the message is about, or `-` for none.",
            "${hostname(true)}", false),
       part(body_property, "One line of text.", std::nullopt, true)});
  return spec;
}

}  // namespace sluice::sockets_module
