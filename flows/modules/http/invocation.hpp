#pragma once

// The part of InvokeHTTP that makes a request and turns the response into attributes and a flowfile.

#include <optional>

#include <sluice/flows/modules/http/lazy_client.hpp>
#include <sluice/flows/modules/http/request_builder.hpp>

namespace sluice::http_module {

/// What InvokeHTTP does for one request, as a sink and as a source alike. Safe to use from several threads.
class Invocation {
 public:
  /// With `none`, nothing is sent, and the response is an empty 200.
  enum class Transport { network, none };

  /// A request that has been answered.
  struct Exchange {
    http::ResponseHead head;
    std::string url;              ///< without any user, password and secret parameter
    AttributeMap outcome;         ///< for the request and the response alike
    std::optional<Content> body;  ///< if the response is to be a flowfile
    std::string filename;         ///< for that, if any
    std::string start_of_body;    ///< for an attribute, with one byte more than is wanted if there is more
  };

  explicit Invocation(Setup& setup);

  /// Makes the request, for the flowfile if there is one. Throws Error if no whole response came.
  Exchange call(const FlowFile* request, Step& step, Transport transport = Transport::network) const;

  /// Notes the outcome on `request` if there is one, and sends on the response's flowfile if one is due.
  void deliver(const Exchange& exchange, FlowFile* request, Step& step) const;

  bool always_has_body() const { return builder_.always_has_body(); }
  bool has_one_server() const { return builder_.has_one_server(); }
  bool always_responds() const { return always_responds_; }
  bool keeps_body_in_attribute() const { return body_attribute_.has_value(); }

  static std::vector<PropertySpec> properties();

 private:
  bool makes_response(const http::ResponseHead& result) const;
  bool notes_body(const http::ResponseHead& result) const;
  void note_body(FlowFile& request, std::string_view start, const http::ResponseHead& result,
                 const Redactor& redactor) const;
  AttributeMap response_attributes(const http::ResponseHead& result, std::string_view filename) const;

  RequestBuilder builder_;
  LazyClient client_;
  std::optional<Expression> body_attribute_;
  std::size_t body_attribute_bytes_;
  std::optional<Expression> header_prefix_;  ///< set if the request's flowfile gets the headers
  bool ignores_body_;
  bool always_responds_;
  bool names_by_url_;
  Relationship response_;
};

}  // namespace sluice::http_module
