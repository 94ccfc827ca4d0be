#include <algorithm>

#include <sluice/flows/modules/sockets/listen/message_listener.hpp>
#include <sluice/flows/modules/sockets/syslog/attributes.hpp>
#include <sluice/flows/sdk/charsets.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sockets_module {
namespace {

constexpr auto protocol_property = "Protocol";
constexpr auto tcp_port = "TCP Port";
constexpr auto udp_port = "UDP Port";
constexpr auto delimiter = "Message Delimiter";
constexpr auto parse_messages = "Parse Messages";
constexpr auto keep_alive = "Socket Keep Alive";
constexpr auto worker_threads = "Max Number of TCP Connections";

constexpr AttributeKey sender_key = "syslog.sender";
constexpr AttributeKey protocol_key = "syslog.protocol";
constexpr AttributeKey port_key = "syslog.port";
constexpr AttributeKey valid_key = "syslog.valid";
constexpr AttributeKey mime_type_key = "mime.type";

/// The name of the property that gives the port.
const char* choose_port(Setup& setup, Protocol protocol) {
  const char* const own = protocol == Protocol::tcp ? tcp_port : udp_port;
  const char* const other = protocol == Protocol::tcp ? udp_port : tcp_port;
  if (setup.has(other))
    setup.warn(other, fmt::format("it has no effect, as Protocol is {}", setup.text(protocol_property)));
  if (setup.has(own) && setup.has(listener_property::port)) setup.refuse(own, "give either this or Port");
  if (!setup.has(own) && !setup.has(listener_property::port)) throw Error("it needs a Port or a {}", own);
  return setup.has(own) ? own : listener_property::port;
}

ListenerOptions read_options(Setup& setup) {
  const Protocol protocol = setup.text(protocol_property) == "TCP" ? Protocol::tcp : Protocol::udp;
  ListenerOptions options(setup, protocol, delimiter, choose_port(setup, protocol));
  options.framing.counts_octets = true;
  options.keeps_alive = setup.boolean(keep_alive);
  if (protocol == Protocol::udp && setup.given(keep_alive)) setup.warn(keep_alive, "it has no effect over UDP");
  warn_of_worker_threads(setup, worker_threads);
  return options;
}

class ListenSyslog final : public MessageListener {
 public:
  explicit ListenSyslog(Setup& setup)
      : MessageListener(read_options(setup)),
        protocol_(setup.text(protocol_property)),
        charset_(read_charset(setup)),
        parses_(setup.boolean(parse_messages)),
        success_(setup.relationship("success")),
        invalid_(setup.relationship("invalid")) {
    if (!parses_) return;
    if (options().batch_size > 1) {
      setup.refuse(
          listener_property::batch_size,
          fmt::format("a flowfile has the attributes of one message: set this to 1, or {} to false", parse_messages));
    }
    if (options().framing.max_message_bytes > max_syslog_message_size.bytes) {
      setup.refuse(listener_property::message_size,
                   fmt::format("a message that is parsed has at most {}", to_text(max_syslog_message_size)));
    }
  }

 private:
  void deliver(const Peer& peer, std::span<const ReceivedMessage> messages, Step& step) override {
    for (const ReceivedMessage& received : messages) {
      FlowFile& flowfile = create(received, step);
      flowfile.set(sender_key, peer.address.host);
      flowfile.set(protocol_key, protocol_);
      flowfile.set(port_key, port_text());
      flowfile.set(mime_type_key, "text/plain");
      std::string problem = received.is_flawed() ? flaw_of(received, peer)
                            : parses_            ? parse(received, peer, flowfile)
                                                 : "";
      if (parses_) flowfile.set(valid_key, problem.empty() ? "true" : "false");
      if (problem.empty()) {
        step.send(flowfile, success_);
      } else {
        step.send_failed(flowfile, invalid_, std::move(problem));
      }
    }
  }

  /// Sets the message's attributes, or else returns why it cannot be parsed.
  std::string parse(const ReceivedMessage& received, const Peer& peer, FlowFile& flowfile) {
    SyslogMessage message;
    const auto error = parse_syslog(charset_.decode_for_search(received.bytes, decoded_).text, message);
    if (!error) {
      set_syslog_attributes(message, flowfile);
      return {};
    }
    const std::string place = options().protocol == Protocol::tcp
                                  ? fmt::format("the text at byte {} of a connection", received.position)
                                  : "a datagram";
    return fmt::format("{} from {} is no syslog message: {}", place, peer.address.text(), error->text());
  }

  std::string protocol_;
  codecs::ContentCharset charset_;
  bool parses_;
  Relationship success_;
  Relationship invalid_;
  std::string decoded_;
};

std::vector<PropertySpec> properties() {
  std::vector<PropertySpec> all = {{.name = protocol_property,
                                    .summary = "For TLS, choose `TCP` and give an SSL Context Service.",
                                    .type = PropertyType::choice,
                                    .default_value = "UDP",
                                    .choices = {{"TCP"}, {"UDP"}},
                                    .dependents = {{tcp_port, "TCP"},
                                                   {udp_port, "UDP", true},
                                                   {listener_property::ssl_service, "TCP"},
                                                   {listener_property::client_auth, "TCP"},
                                                   {keep_alive, "TCP"}}}};
  for (PropertySpec& property : listener_properties(delimiter, true)) {
    const bool is_port = property.name == listener_property::port;
    property.required = property.required && !is_port;
    if (property.name == character_set_property) property.expressions = Expressions::environment;
    all.push_back(property);
    if (!is_port) continue;
    for (const char* name : {tcp_port, udp_port}) {
      property.name = name;
      property.summary = "In place of Port, for that protocol, as NiFi has it from 2.7 on.";
      all.push_back(property);
    }
  }
  all.insert(all.end(),
             {{.name = parse_messages,
               .summary = "Whether it copies each message's parts into attributes.",
               .type = PropertyType::boolean,
               .default_value = "true"},
              {.name = keep_alive,
               .summary = "Whether the system probes a silent TCP connection, to find out if its sender is gone.",
               .type = PropertyType::boolean,
               .default_value = "true"},
              worker_threads_property(worker_threads)});
  return all;
}

}  // namespace

Spec listen_syslog_spec() {
  Spec spec{
      .type = "ListenSyslog",
      .summary = "Receives syslog messages over UDP, TCP or TLS, and makes a flowfile of each.",
      .details =
          "It takes the messages that ParseSyslog does, in the formats of RFC 3164 and RFC 5424, and a body may have "
          "several lines. For RFC 5424's structured data, follow it with ParseSyslog5424. The content is the message "
          "as it came, without its framing.\n\n"
          "Over TCP each message may use either framing of RFC 6587: it ends with the Message Delimiter, or begins "
          "with its length, as in `25 <13>Feb 29 13:05:09 web a`. NiFi knows only the first.\n\n"
          "Provenance keeps attributes, and so a copy of each `syslog.body`. If the flow does not need the attributes, "
          "set Parse Messages to false, and with a Max Batch Size of some thousands read the flowfiles with "
          "SyslogReader.\n\n" +
          listener_details(true, true),
      .properties = properties(),
      .relationships = {{"success", "The messages."},
                        {.name = "invalid",
                         .summary =
                             "Each message that cannot be parsed, is too long or was cut off, with its bytes and "
                             "its sender.",
                         .is_failure = true}},
      .writes = syslog_attribute_specs(),
      .example = R"({"Protocol": "TCP", "Port": 5514})",
      .create = construct<ListenSyslog>,
      .nifi = {.old_keys = {{"socket-keep-alive", keep_alive}},
               .new_keys = {{"Worker Threads", worker_threads}},
               .listen_address = listener_property::interface},
  };
  spec.writes.insert(spec.writes.end(), {{"syslog.valid", "Whether it was parsed, unless Parse Messages is false."},
                                         {"syslog.sender", "The address that it came from."},
                                         {"syslog.protocol", "`TCP` or `UDP`."},
                                         {"syslog.port", "The port that it came to."},
                                         {"mime.type", "`text/plain`."}});
  return spec;
}

}  // namespace sluice::sockets_module
