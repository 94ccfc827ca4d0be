#include <algorithm>

#include <sluice/flows/modules/sockets/listen/message_listener.hpp>

namespace sluice::sockets_module {
namespace {

constexpr auto delimiter = "Batching Message Delimiter";
constexpr auto threads = "Max Number of Worker Threads";
constexpr auto pooling = "Pool Receive Buffers";

constexpr AttributeKey sender_key{"tcp.sender"};
constexpr AttributeKey port_key{"tcp.port"};
constexpr AttributeKey unterminated_key{"tcp.unterminated"};
constexpr AttributeKey subject_key{"client.certificate.subject.dn"};
constexpr AttributeKey issuer_key{"client.certificate.issuer.dn"};

/// `CN=a, O=b` as `CN=a,O=b`. A separator within a value has a backslash before it.
std::string compact_name(std::string_view name) {
  std::string compact;
  while (!name.empty()) {
    const std::size_t size = name.starts_with('\\') ? 2 : 1;
    if (name.starts_with(", ") || name.starts_with(" + ")) {
      compact += name.front() == ',' ? ',' : '+';
      name.remove_prefix(name.front() == ',' ? 2 : 3);
    } else {
      compact += name.substr(0, size);
      name.remove_prefix(std::min(size, name.size()));
    }
  }
  return compact;
}

class ListenTcp final : public MessageListener {
 public:
  explicit ListenTcp(Setup& setup)
      : MessageListener({setup, Protocol::tcp, delimiter}),
        success_(setup.relationship("success")),
        failure_(setup.relationship("failure")) {
    warn_of_worker_threads(setup, threads);
    if (!setup.boolean(pooling)) setup.warn(pooling, "it has no effect, since buffers are always reused");
  }

 private:
  void deliver(const Peer& peer, std::span<const ReceivedMessage> messages, Step& step) override {
    const std::string issuer = compact_name(peer.identity.issuer);
    for (const ReceivedMessage& message : messages) {
      FlowFile& flowfile = create(message, step);
      flowfile.set(sender_key, peer.address.host);
      flowfile.set(port_key, port_text());
      if (!issuer.empty()) {
        flowfile.set(subject_key, peer.identity.compact_subject);
        flowfile.set(issuer_key, issuer);
      }
      if (message.ending == Ending::closed) flowfile.set(unterminated_key, "true");
      send_or_fail(flowfile, message, peer, success_, failure_, step);
    }
  }

  Relationship success_;
  Relationship failure_;
};

}  // namespace

Spec listen_tcp_spec() {
  std::vector<PropertySpec> properties = listener_properties(delimiter, true);
  properties.push_back(worker_threads_property(threads));
  properties.push_back({pooling, "Has no effect, since buffers are always reused. `false` gives a warning.",
                        PropertyType::boolean, "true"});
  return {
      .type = "ListenTCP",
      .summary = "Makes a flowfile of each line, or other delimited message, that clients send over TCP or TLS.",
      .details = listener_details(true, false),
      .properties = std::move(properties),
      .relationships = {{"success", "The messages, without their delimiter."},
                        {"failure", "A message that is too long or was cut off. Not in NiFi."}},
      .writes = {{"tcp.sender", "The client's address."},
                 {"tcp.port", "The port that the listener has."},
                 {"tcp.unterminated",
                  "`true` if the client closed the connection with no delimiter after the message. Not in NiFi."},
                 {"client.certificate.subject.dn", "The subject of the client's certificate, if it showed one."},
                 {"client.certificate.issuer.dn", "The issuer of that certificate."}},
      .example = R"({"Port": 5140})",
      .create = construct<ListenTcp>,
      .nifi = {.old_keys = {{"Max Number of TCP Connections", threads},
                            {"Message Delimiter", delimiter},
                            {"idle-timeout", listener_property::idle_timeout}},
               .new_keys = {{"Worker Threads", threads}},
               .dropped_keys = {{"max-receiving-threads", "*"}},
               .added_relationships = {{.relationship = "failure"}},
               .listen_address = listener_property::interface},
  };
}

}  // namespace sluice::sockets_module
