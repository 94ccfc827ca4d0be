#include <algorithm>

#include <sluice/flows/modules/sockets/listen/listener_options.hpp>
#include <sluice/flows/sdk/charsets.hpp>

namespace sluice::sockets_module {
namespace {

namespace property = listener_property;

/// A whole message is in memory for a moment.
constexpr ByteSize largest_message_limit = mebibytes(256);
constexpr std::int64_t largest_batch = 1'000'000'000;

std::string read_delimiter(Setup& setup, const char* name) {
  const codecs::ContentCharset charset = read_charset(setup);
  try {
    std::string delimiter = charset.encode_more(unescape_delimiter(setup.text(name)));
    if (!delimiter.empty()) return delimiter;
    setup.refuse(name, "it must not be empty");
  } catch (const Error& error) {
    setup.refuse(name, error.what());
  }
  return "\n";
}

}  // namespace

std::vector<PropertySpec> listener_properties(const char* delimiter, bool has_tcp) {
  std::vector<PropertySpec> properties{
      {.name = property::interface,
       .summary = "Where to listen: an interface such as `eth0`, an IP address, `0.0.0.0` for all of IPv4, or `::` for "
                  "all. NiFi's default is all.",
       .default_value = "127.0.0.1",
       .expressions = Expressions::environment},
      {.name = property::port,
       .summary = "With 0, any that is free; the log says which.",
       .type = PropertyType::integer,
       .required = true,
       .expressions = Expressions::environment},
      {.name = property::message_size,
       .summary = "The size of the longest message that is accepted, up to 256 MB.",
       .type = PropertyType::size,
       .default_value = "65507 B",
       .minimum = 1},
      {.name = property::queue_size,
       .summary = "How many datagrams may wait in memory for room in the flow, within 32 MB. It has no effect over "
                  "TCP, where senders wait.",
       .type = PropertyType::integer,
       .default_value = "10000",
       .minimum = 1},
      {.name = property::socket_buffer,
       .summary = "The kernel's receive buffer for each socket. Linux grants at most `net.core.rmem_max`.",
       .type = PropertyType::size,
       .default_value = "1 MB",
       .minimum = 1},
      {.name = character_set_property,
       .summary = "The character set of the messages, in which the delimiter is encoded. The content keeps its bytes.",
       .default_value = "UTF-8"},
      {.name = property::batch_size,
       .summary = "How many messages of one sending host a flowfile may hold, with the delimiter between them. A batch "
                  "also ends after 20 ms of silence, 50 ms in all, or 8 MB.",
       .type = PropertyType::integer,
       .default_value = "1",
       .minimum = 1},
      {.name = delimiter,
       .summary =
           fmt::format("What {}stands between the messages of a batch. `\\n`, `\\r` and `\\t` mean those characters.",
                       has_tcp ? "ends a message over TCP, and " : ""),
       .default_value = "\\n"}};
  if (!has_tcp) return properties;
  properties.insert(
      properties.end(),
      {{.name = property::idle_timeout,
        .summary = "A connection that sends nothing for this long is closed. With 0, never.",
        .type = PropertyType::duration,
        .default_value = "0 seconds"},
       {.name = property::ssl_service,
        .summary = "With it, the listener speaks only TLS.",
        .type = PropertyType::service,
        .service = TlsProvider::kind},
       {.name = property::client_auth,
        .summary = "Whether a TLS client must show a certificate from an authority that the service trusts.",
        .type = PropertyType::choice,
        .default_value = "REQUIRED",
        .choices = {{"WANT"}, {"REQUIRED"}, {"NONE"}}}});
  return properties;
}

PropertySpec worker_threads_property(const char* name) {
  return {.name = name,
          .summary = "Has no effect, since one thread serves all connections. Setting it gives a warning.",
          .type = PropertyType::integer,
          .default_value = "2",
          .minimum = 1};
}

void warn_of_worker_threads(Setup& setup, const char* name) {
  if (setup.given(name)) setup.warn(name, "it has no effect, since one thread serves all connections");
}

std::string listener_details(bool has_tcp, bool has_udp) {
  std::string details =
      "It listens on loopback unless Local Network Interface says otherwise. A port that is in use is an outage. "
      "A stop or a reload first commits all that has been received, even into a full queue, as far as the disk has "
      "room. At other times, what cannot be written is kept until it can. The protocol has no "
      "acknowledgements, so a crash or a failed commit loses what was read since the last commit, and what waits in "
      "memory or in the kernel's buffers. Empty messages are skipped.";
  if (has_tcp) {
    details +=
        "\n\nOver TCP nothing is read under back pressure, so senders wait and nothing is lost. A message that is "
        "longer than Receive Buffer Size fails alone with all its bytes, in parts of 4 MB if it is longer than that. "
        "So does one whose connection breaks or is closed by the listener. If the sender closes in good order, its "
        "last message needs no delimiter. NiFi discards all of these. The listener serves up to 16,384 connections, "
        "4,096 with TLS, and no more than a quarter of the limit on open files. Further ones wait.";
  }
  if (has_udp) {
    details +=
        "\n\nOver UDP each datagram is one message. One that is longer than Receive Buffer Size fails whole, and is "
        "never truncated. Datagrams that fit neither the queue in memory nor the kernel's buffer are dropped. They are "
        "counted in the processor's statistics and metrics, and logged at most every 10 seconds.";
  }
  return details;
}

ListenerOptions::ListenerOptions(Setup& setup, Protocol chosen, const char* delimiter, const char* port_property)
    : protocol(chosen),
      interface(setup.text(property::interface)),
      port(read_port(setup, port_property, 0)),
      socket_buffer(setup.size(property::socket_buffer)),
      framing{.delimiter = read_delimiter(setup, delimiter),
              .max_message_bytes = setup.size(property::message_size).bytes},
      batch_size(static_cast<std::size_t>(std::min(setup.integer(property::batch_size), largest_batch))),
      queue_size(static_cast<std::size_t>(setup.integer(property::queue_size))) {
  if (interface.empty()) interface = "127.0.0.1";
  if (framing.max_message_bytes > largest_message_limit.bytes) {
    setup.refuse(property::message_size, fmt::format("it may be at most {}", to_text(largest_message_limit)));
  }
  if (protocol == Protocol::udp) {
    if (setup.has(property::ssl_service)) setup.refuse(property::ssl_service, "TLS needs TCP; remove it, or use TCP");
    for (const char* name : {property::idle_timeout, property::client_auth}) {
      if (setup.given(name)) setup.warn(name, "it has no effect over UDP");
    }
    return;
  }
  if (setup.given(property::queue_size)) {
    setup.warn(property::queue_size, "it has no effect over TCP, where senders wait while the flow has no room");
  }
  if (setup.given(property::client_auth) && !setup.has(property::ssl_service)) {
    setup.warn(property::client_auth, "it has no effect without an SSL Context Service: any client may connect");
  }
  tls = setup.service<TlsProvider>(property::ssl_service);
  if (setup.has(property::idle_timeout)) idle_timeout = setup.duration(property::idle_timeout);
  if (setup.text(property::client_auth) == "WANT") client_certificate = net::ClientCertificate::wanted;
  if (setup.text(property::client_auth) == "NONE") client_certificate = net::ClientCertificate::none;
}

}  // namespace sluice::sockets_module
