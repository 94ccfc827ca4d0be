#pragma once

// Sends requests to the REST API of a Confluent Schema Registry, at whichever of its URLs answers.

#include <chrono>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/sdk/http.hpp>
#include <sluice/flows/sdk/json.hpp>
#include <sluice/flows/sdk/tls.hpp>

namespace sluice::confluent_module {

struct RegistrySettings {
  std::vector<http::Url> urls;
  http::Headers headers;
  http::ClientOptions client;        ///< its `read_timeout` also limits the time for a whole answer
  std::shared_ptr<TlsProvider> tls;  ///< may be null
};

/// Its calls block. Not thread-safe.
class RegistryClient {
 public:
  /// Opens no connection. The calls throw Stopped once `stop` says so.
  RegistryClient(RegistrySettings settings, std::stop_token stop);

  /// The answer to a GET of `path`. Returns nothing if the registry says that it has no such subject, version or
  /// schema. Throws Outage if no URL gives a proper answer. The message has no part of the path.
  std::optional<json::Value> get(const std::string& path);

  /// The same for details that an older registry lacks, or that the user may not see: any refusal counts as none.
  std::optional<json::Value> get_if_offered(const std::string& path);

 private:
  struct Server {
    http::Url url;
    std::chrono::steady_clock::time_point avoided_until;  ///< after it has failed
  };

  std::optional<json::Value> ask_servers(const std::string& path, bool is_optional);
  std::optional<json::Value> ask(const Server& server, const std::string& path, bool is_optional);
  const http::Client& client();

  RegistrySettings settings_;
  std::stop_token stop_;
  std::vector<Server> servers_;
  std::unique_ptr<http::Client> client_;
};

/// Any text as one segment of a URL's path.
std::string path_segment(std::string_view text);

}  // namespace sluice::confluent_module
