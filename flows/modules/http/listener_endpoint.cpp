#include <algorithm>

#include <sluice/flows/modules/http/listener_endpoint.hpp>
#include <sluice/flows/sdk/http.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::http_module {
namespace {

constexpr auto ssl_service = "SSL Context Service";
constexpr auto protocols = "HTTP Protocols";
constexpr auto head_size = "Request Header Maximum Size";
constexpr auto client_timeout = "Client Timeout";
constexpr auto allowed_origins = "Allowed Origins";
constexpr auto expansion = "Maximum Expansion";

bool is_origin(std::string_view text) {
  const std::size_t mark = text.find("://");
  return mark != std::string_view::npos && text.find_first_of("/*", mark + 3) == std::string_view::npos;
}

/// A browser names no origin when it loads an image or a script, but it does say whether another site asked for that.
bool is_embedded_by_other_site(const http::Request& request) {
  return http::header_text(request.headers, "Sec-Fetch-Site") == "cross-site" &&
         http::header_text(request.headers, "Sec-Fetch-Dest") != "document";
}

}  // namespace

std::vector<PropertySpec> with_endpoint_properties(std::vector<PropertySpec> own, const char* host,
                                                   const char* threads) {
  own.insert(
      own.end(),
      {{.name = host,
        .summary =
            "The address or host name to listen on: `0.0.0.0` for all of IPv4, `::` for all. NiFi's default is all.",
        .default_value = "127.0.0.1",
        .expressions = Expressions::environment},
       {.name = ssl_service,
        .summary = "With it, the listener speaks only HTTPS.",
        .type = PropertyType::service,
        .service = TlsProvider::kind},
       {.name = protocols,
        .summary = "The listener speaks HTTP/1.1 alone, so `H2` is refused.",
        .type = PropertyType::choice,
        .default_value = "HTTP_1_1",
        .choices = {{"HTTP_1_1", "http/1.1"}, {"H2_HTTP_1_1", "h2 http/1.1"}, {"H2"}}},
       {.name = head_size,
        .summary = "The most that a request's first line and headers may take. More is answered with 431.",
        .type = PropertyType::size,
        .default_value = "8 KB",
        .minimum = 256},
       {.name = client_timeout,
        .summary = "How long a client may take to begin a request, to finish its head, and to send each 4 KB of its "
                   "body. Not in NiFi.",
        .type = PropertyType::duration,
        .default_value = "30 sec",
        .minimum = 1},
       {.name = allowed_origins,
        .summary = "The web pages that may make a browser send requests here, such as `https://shop.example`, with "
                   "commas between them; or `*` for all. Others get 403. If it is not set, a listener on loopback "
                   "allows none, and any other allows all. Not in NiFi."},
       {.name = expansion,
        .summary = "How many times its size a compressed body may expand to, past the first 64 MB. NiFi has no limit.",
        .type = PropertyType::integer,
        .default_value = "200",
        .minimum = 1},
       {.name = threads,
        .summary = "How many clients may send at once. More wait their turn. One thread serves them all.",
        .type = PropertyType::integer,
        .default_value = "200",
        .minimum = 1}});
  return own;
}

std::uint16_t read_port(Setup& setup, std::string_view property) {
  const std::int64_t port = setup.integer(property);
  if (port < 0 || port > UINT16_MAX) setup.refuse(property, "a port is a number from 0 to 65535");
  return static_cast<std::uint16_t>(port);
}

ListenerEndpoint::ListenerEndpoint(Setup& setup, const char* host, const char* threads)
    : options{.host = setup.text(host),
              .port = read_port(setup, "Listening Port"),
              .max_head_bytes = setup.size(head_size).bytes,
              .max_connections = static_cast<std::size_t>(setup.integer(threads)),
              .client_timeout = setup.duration(client_timeout)},
      tls(setup.service<TlsProvider>(ssl_service)),
      origins(parse_name_list(setup.text(allowed_origins))),
      max_expansion(static_cast<std::uint64_t>(setup.integer(expansion))) {
  for (const std::string& origin : origins) {
    if (origin == "*" || origin == "null" || is_origin(origin)) continue;
    setup.refuse(allowed_origins,
                 fmt::format("{} is no origin: write a scheme, a host and perhaps a port, as in http://localhost:3000",
                             quote(origin)));
  }
  if (options.host.empty()) setup.refuse(host, "it must not be empty");
  if (!tls) return;
  if (setup.text(protocols) == "H2") setup.refuse(protocols, "the listener does not speak HTTP/2; choose HTTP_1_1");
  if (setup.text(protocols) == "H2_HTTP_1_1") setup.warn(protocols, "every client will be served HTTP/1.1");
}

void ListenerEndpoint::check_origin(const http::Request& request) const {
  const std::string* origin = http::find_header(request.headers, "Origin");
  if ((origin == nullptr && !is_embedded_by_other_site(request)) || origins.contains("*")) return;
  const bool is_private =
      options.host != "0.0.0.0" && options.host != "::" && net::is_loopback(request.peer->local_address);
  if (!is_private && origins.empty()) return;
  if (origin != nullptr) {
    if (std::ranges::any_of(origins, [&](const std::string& it) { return equals_ignoring_case(it, *origin); })) return;
    // Any site can point a name of its own at 127.0.0.1.
    const bool is_own_name = !is_private || net::is_loopback(net::host_in(http::header_text(request.headers, "Host")));
    if (is_own_name && http::is_own_origin(*origin, request)) return;
  }
  throw http::RequestError(403, "requests from another site's pages are refused, unless Allowed Origins names it");
}

http::ServerOptions ListenerEndpoint::load(std::optional<net::ClientCertificate> client) const {
  http::ServerOptions loaded = options;
  if (!tls) return loaded;
  const net::TlsSettings settings = tls->load();
  const auto by_default =
      settings.authorities.empty() ? net::ClientCertificate::none : net::ClientCertificate::required;
  loaded.tls = net::server_context(settings, client.value_or(by_default));
  return loaded;
}

}  // namespace sluice::http_module
