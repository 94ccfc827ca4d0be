#pragma once

// The kind of service through which HandleHttpResponse finds the client that HandleHttpRequest has kept waiting.

#include <memory>
#include <string>

#include <sluice/flows/sdk/http.hpp>
#include <sluice/flows/sdk/service.hpp>

namespace sluice::http_module {

/// Holds the requests that wait for a flow's answer.
class ContextMap : public Service {
 public:
  static constexpr const char* kind = "HTTP context map";

  /// The attribute that leads from a flowfile to its request.
  static constexpr const char* attribute = "http.context.identifier";
  static constexpr const char* node_attribute = "http.context.node";

  /// The attribute with the request's URL, which has no query. It is the transit URI of the request and the response.
  static constexpr const char* url_attribute = "http.request.url";

  virtual std::size_t capacity() const = 0;

  /// How long a request waits.
  virtual Duration request_expiration() const = 0;

  /// Returns false if it is full.
  virtual bool add(const std::string& identifier, std::shared_ptr<http::Reply> reply) = 0;

  /// Null if the request has been answered, has expired or never was.
  virtual std::shared_ptr<http::Reply> take(const std::string& identifier) = 0;
};

}  // namespace sluice::http_module
