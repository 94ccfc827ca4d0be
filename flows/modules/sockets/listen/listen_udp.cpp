#include <sluice/flows/modules/sockets/listen/message_listener.hpp>

namespace sluice::sockets_module {
namespace {

constexpr auto delimiter = "Batching Message Delimiter";
constexpr auto sending_host = "Sending Host";
constexpr auto sending_port = "Sending Host Port";

constexpr AttributeKey sender_key{"udp.sender"};
constexpr AttributeKey port_key{"udp.port"};

ListenerOptions read_options(Setup& setup) {
  ListenerOptions options(setup, Protocol::udp, delimiter);
  if (setup.has(sending_host) && setup.has(sending_port)) {
    options.only_sender = {setup.text(sending_host), read_port(setup, sending_port, 1)};
  } else if (setup.has(sending_host) || setup.has(sending_port)) {
    setup.refuse(setup.has(sending_host) ? sending_port : sending_host,
                 "set both Sending Host and Sending Host Port, or neither");
  }
  return options;
}

class ListenUdp final : public MessageListener {
 public:
  explicit ListenUdp(Setup& setup)
      : MessageListener(read_options(setup)),
        success_(setup.relationship("success")),
        failure_(setup.relationship("failure")) {}

 private:
  void deliver(const Peer& peer, std::span<const ReceivedMessage> messages, Step& step) override {
    sender_.assign("/").append(peer.address.host);
    for (const ReceivedMessage& message : messages) {
      FlowFile& flowfile = create(message, step);
      flowfile.set(sender_key, sender_);
      flowfile.set(port_key, port_text());
      send_or_fail(flowfile, message, peer, success_, failure_, step);
    }
  }

  Relationship success_;
  Relationship failure_;
  std::string sender_;
};

}  // namespace

Spec listen_udp_spec() {
  std::vector<PropertySpec> properties = listener_properties(delimiter, false);
  properties.push_back({.name = sending_host,
                        .summary = "With Sending Host Port, the one sender whose datagrams are accepted. A name is "
                                   "looked up when the listener starts.",
                        .expressions = Expressions::environment});
  properties.push_back({.name = sending_port,
                        .summary = "The port that this sender sends from.",
                        .type = PropertyType::integer,
                        .expressions = Expressions::environment});
  return {
      .type = "ListenUDP",
      .summary = "Makes a flowfile of each UDP datagram.",
      .details = listener_details(false, true),
      .properties = std::move(properties),
      .relationships = {{"success", "The datagrams."}, {"failure", "A datagram that is too long. Not in NiFi."}},
      .writes = {{"udp.sender", "The sender's address, after a slash as in NiFi: `/10.0.0.7`."},
                 {"udp.port", "The port that the listener has."}},
      .example = R"({"Port": 5140})",
      .create = construct<ListenUdp>,
      .nifi = {.old_keys = {{"Message Delimiter", delimiter}},
               .added_relationships = {{.relationship = "failure"}},
               .listen_address = listener_property::interface},
  };
}

}  // namespace sluice::sockets_module
