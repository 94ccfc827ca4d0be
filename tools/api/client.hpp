#pragma once

#include <string>

#include <sluice/flows/net/http/client.hpp>
#include <sluice/tools/api/call.hpp>

namespace sluice::api {

/// Calls the API of the flow that runs on a data directory, as its owner. Failures throw Error.
class Client {
 public:
  /// Throws if no flow serves one there, or its token cannot be read.
  explicit Client(const std::string& data_directory);

  http::ResponseHead call(std::string_view operation, const Query& query, http::Headers headers,
                          const http::Client::Reader& reader) const;

  /// The response body. Throws Error unless the status is 200.
  Json json(std::string_view operation, Query::Pairs parameters = {}) const;

 private:
  std::string url_;
  std::string token_;
  http::Client client_;
};

}  // namespace sluice::api
