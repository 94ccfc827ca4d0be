#include <algorithm>

#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/net/address.hpp>
#include <sluice/flows/net/http/origin.hpp>
#include <sluice/flows/net/key_files.hpp>
#include <sluice/tools/api/listen_address.hpp>

namespace sluice::api {
namespace {

using net::host_in;
using net::is_loopback;

constexpr std::uint16_t default_port = 8780;

}  // namespace

ListenAddress::ListenAddress(const command::ListenOptions& listen)
    : options_{.port = default_port,
               .max_head_bytes = kibibytes(64).bytes,
               .client_timeout = std::chrono::seconds(10),
               .answer_timeout = std::chrono::minutes(5)},
      is_default_(listen.address.empty()) {
  for (const std::string& host : listen.hosts) hosts_.push_back(host_in(host));
  if (is_default_) return;

  const std::optional<net::HostPort> address = net::HostPort::parse(listen.address);
  if (!address) {
    throw Error("--listen takes HOST:PORT, such as 127.0.0.1:{}, and not {}", default_port, quote(listen.address));
  }
  options_.host = address->host;
  options_.port = address->port;
  if (!listen.certificate.empty()) {
    net::TlsSettings tls;
    net::load_pem_identity(tls, net::KeyFile::read("--tls-key", listen.key), "",
                           net::KeyFile::read("--tls-cert", listen.certificate));
    options_.tls = net::server_context(tls, net::ClientCertificate::none);
  } else if (!is_loopback(options_.host)) {
    throw Error("listening on {}, beyond loopback, needs TLS: add --tls-cert and --tls-key", quote(options_.host));
  }
  http::Server::check(options_);
}

std::vector<http::ServerOptions> ListenAddress::choices() const {
  return is_default_ ? std::vector{options_, local_options()} : std::vector{options_};
}

http::ServerOptions ListenAddress::local_options() const {
  http::ServerOptions options = options_;
  options.host = "127.0.0.1";
  options.port = 0;
  options.tls.reset();
  return options;
}

std::string ListenAddress::url(std::uint16_t port) const {
  std::string host = options_.host;
  if (host == "0.0.0.0" || host == "::") {
    const auto names = net::alternative_names(SSL_CTX_get0_certificate(options_.tls.get()));
    const auto plain = std::ranges::find_if(names, [](const auto& it) {
      return (it.type == GEN_DNS || it.type == GEN_IPADD) && !it.name.starts_with('*');
    });
    host = plain != names.end() ? plain->name : "localhost";
  }
  return fmt::format("{}://{}:{}", has_tls() ? "https" : "http",
                     host.find(':') == std::string::npos ? host : "[" + host + "]", port);
}

void ListenAddress::check(const http::Request& request) const {
  const std::string_view authority = http::header_text(request.headers, "Host");
  const std::string host = host_in(authority);
  X509* certificate = has_tls() ? SSL_CTX_get0_certificate(options_.tls.get()) : nullptr;
  const auto is_host = [&](const std::string& name) { return equals_ignoring_case(name, host); };
  const bool is_ours = is_loopback(host) || is_host(options_.host) || is_host(request.peer->local_address) ||
                       std::ranges::any_of(hosts_, is_host) ||
                       (certificate != nullptr && !host.starts_with('.') &&
                        (X509_check_host(certificate, host.c_str(), host.size(), 0, nullptr) == 1 ||
                         X509_check_ip_asc(certificate, host.c_str(), 0) == 1));
  if (!is_ours) throw http::RequestError(403, "this server does not answer to that Host: see --allow-host");

  const std::string* origin = http::find_header(request.headers, "Origin");
  if (origin != nullptr && !http::is_own_origin(*origin, request)) {
    throw http::RequestError(403, "requests from another site's pages are refused");
  }
}

}  // namespace sluice::api
