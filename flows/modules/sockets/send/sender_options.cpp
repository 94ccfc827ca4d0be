#include <sluice/flows/modules/sockets/send/sender_options.hpp>

namespace sluice::sockets_module {
namespace {

constexpr auto hostname = "Hostname";
constexpr auto send_buffer_size = "Max Size of Socket Send Buffer";
constexpr auto idle_time = "Idle Connection Expiration";
constexpr auto ssl_service = "SSL Context Service";

}  // namespace

std::vector<PropertySpec> sender_properties(const char* idle_default, bool has_tcp) {
  std::vector<PropertySpec> properties{
      {.name = hostname,
       .summary = "The receiver's name or address.",
       .default_value = "localhost",
       .expressions = Expressions::environment},
      {.name = "Port",
       .summary = "The receiver's port.",
       .type = PropertyType::integer,
       .required = true,
       .expressions = Expressions::environment},
      {.name = send_buffer_size,
       .summary = "The kernel's send buffer. Linux grants at most `net.core.wmem_max`.",
       .type = PropertyType::size,
       .default_value = "1 MB",
       .expressions = Expressions::environment,
       .minimum = 1},
      {.name = idle_time,
       .summary = "The socket is closed once it has been unused for this long. With 0, never.",
       .type = PropertyType::duration,
       .default_value = idle_default,
       .expressions = Expressions::environment},
      {.name = "Timeout",
       .summary = "The time limit for looking up the host, for connecting, and for sending without progress.",
       .type = PropertyType::duration,
       .default_value = "10 seconds",
       .expressions = Expressions::environment,
       .minimum = 1}};
  if (has_tcp) {
    properties.push_back(
        {.name = ssl_service,
         .summary = "With it, the connection uses TLS. The receiver's certificate must be for Hostname, "
                    "which NiFi does not check. TLS 1.3 refuses a client's certificate only after the handshake, so a "
                    "new connection waits up to a second for that, unless the receiver sends a session ticket.",
         .type = PropertyType::service,
         .service = TlsProvider::kind});
  }
  return properties;
}

std::string sender_details(bool has_tcp, bool has_udp) {
  std::string details =
      "A receiver that is down is an outage: the flowfiles wait in their queue, where NiFi sends them to `failure`. "
      "After an outage or a crash, the batch that was under way is sent again, so up to 5,000 flowfiles or 4 MB may "
      "arrive twice.";
  if (has_tcp) {
    details +=
        "\n\nOver TCP a flowfile goes to `success` once the receiver's kernel has acknowledged its bytes. It is lost "
        "only if the receiver then ends without reading them. A connection that the receiver has closed is replaced "
        "before the next batch, and a broken one may end within a message. A receiver that stays connected but reads "
        "nothing shows in `/health` after Timeout, and keeps its connection for 30 times as long, so that back "
        "pressure repeats nothing. What the receiver sends back is discarded.";
  }
  if (has_udp) {
    details +=
        "\n\nOver UDP `success` means only that the datagram has left. A receiver counts as down if its host answers "
        "that the port is closed, and what was sent before that answer came is lost. A message of more than 65,507 "
        "bytes fails.";
  }
  return details;
}

SenderOptions::SenderOptions(Setup& setup, Protocol chosen)
    : protocol(chosen),
      address{setup.text(hostname), read_port(setup, "Port", 1)},
      send_buffer(setup.size(send_buffer_size)),
      idle_expiration(setup.duration(idle_time)),
      timeout(setup.duration("Timeout")),
      tls(setup.service<TlsProvider>(ssl_service)) {
  if (address.host.starts_with('[')) address.host = net::host_in(address.host);
  if (address.host.empty()) setup.refuse(hostname, "it must not be empty");
  if (protocol == Protocol::udp && tls) setup.refuse(ssl_service, "TLS needs TCP; remove it, or use TCP");
}

}  // namespace sluice::sockets_module
