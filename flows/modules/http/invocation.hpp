#pragma once

// The part of InvokeHTTP that makes a request and turns the response into attributes and a flowfile.

#include <memory>
#include <mutex>
#include <optional>

#include <sluice/flows/modules/http/request_builder.hpp>
#include <sluice/flows/sdk/tls.hpp>

namespace sluice::http_module {

/// What InvokeHTTP does for one request, as a sink and as a source alike. Safe to use from several threads.
class Invocation {
 public:
  /// With `none`, nothing is sent, and the response is an empty 200.
  enum class Transport { network, none };

  explicit Invocation(Setup& setup);

  /// Makes the request, notes the outcome on `request` if there is one, and sends on the response's flowfile if one is
  /// due. Throws Error if no whole response came.
  http::ResponseHead run(FlowFile* request, Step& step, Transport transport = Transport::network) const;

  bool always_has_body() const { return builder_.always_has_body(); }
  bool has_one_server() const { return builder_.has_one_server(); }
  bool always_responds() const { return always_responds_; }
  bool keeps_body_in_attribute() const { return body_attribute_.has_value(); }

  static std::vector<PropertySpec> properties();

 private:
  const http::Client& client(Environment& environment) const;
  void note_body(FlowFile& request, std::string_view start, const http::ResponseHead& result,
                 const Redactor& redactor) const;
  AttributeMap response_attributes(const http::ResponseHead& result, std::string_view filename) const;

  RequestBuilder builder_;
  http::ClientOptions options_;
  std::shared_ptr<TlsProvider> tls_;
  std::optional<Expression> body_attribute_;
  std::size_t body_attribute_bytes_;
  std::optional<Expression> header_prefix_;  ///< set if the request's flowfile gets the headers
  bool ignores_body_;
  bool always_responds_;
  bool names_by_url_;
  Relationship response_;

  mutable std::mutex mutex_;
  mutable std::unique_ptr<http::Client> client_;  ///< made at the first request, since validation must read no key
};

}  // namespace sluice::http_module
