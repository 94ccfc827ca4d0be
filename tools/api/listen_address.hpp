#pragma once

#include <string>
#include <vector>

#include <sluice/flows/net/http/server.hpp>
#include <sluice/tools/command/run_arguments.hpp>

namespace sluice::api {

/// Where the server listens, and the names that it answers to.
class ListenAddress {
 public:
  /// Throws Error if the server could not listen there, or not safely. It accepts no connection yet.
  explicit ListenAddress(const command::ListenOptions& listen);

  /// The addresses to try, in order. Without `--listen` they are port 8780 and then any free port.
  std::vector<http::ServerOptions> choices() const;

  /// A plain port on loopback for the `sluice` commands on this machine, which could not verify the certificate's
  /// names.
  http::ServerOptions local_options() const;

  bool has_tls() const { return options_.tls != nullptr; }

  /// Such as `http://127.0.0.1:8780`.
  std::string url(std::uint16_t port) const;

  /// Throws http::RequestError if `Host` or `Origin` shows that the request was meant for another site, or made by one.
  void check(const http::Request& request) const;

 private:
  http::ServerOptions options_;
  bool is_default_;
  std::vector<std::string> hosts_;
};

}  // namespace sluice::api
