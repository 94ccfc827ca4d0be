#pragma once

#include <string>
#include <vector>

#include <sluice/flows/net/http/server.hpp>
#include <sluice/tools/command/run_arguments.hpp>

namespace sluice::api {

/// Where the server listens, and the names that it answers to.
class ListenAddress {
 public:
  /// Throws Error if it could not listen there, or not safely. It lets no client in.
  explicit ListenAddress(const command::ListenOptions& listening);

  /// Without `--listen`, port 8780 or else any that is free.
  std::vector<http::ServerOptions> choices() const;

  /// For the commands on this machine, to which a certificate's names mean nothing.
  http::ServerOptions local_options() const;

  bool has_tls() const { return options_.tls != nullptr; }

  /// Such as `http://127.0.0.1:8780`.
  std::string url(std::uint16_t port) const;

  /// Throws http::Refusal if `Host` or `Origin` shows that the request was meant for another site, or made by one.
  void check(const http::Request& request) const;

 private:
  http::ServerOptions options_;
  bool is_default_;
  std::vector<std::string> hosts_;
};

}  // namespace sluice::api
