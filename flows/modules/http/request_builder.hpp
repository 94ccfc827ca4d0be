#pragma once

// The part of InvokeHTTP that evaluates the method, URL, headers and body for a flowfile.

#include <string>
#include <utility>
#include <vector>

#include <sluice/flows/modules/http/header_rules.hpp>
#include <sluice/flows/sdk/http.hpp>

namespace sluice::http_module {

/// Turns a flowfile into the request that InvokeHTTP's properties describe.
class RequestBuilder {
 public:
  explicit RequestBuilder(Setup& setup);

  /// `flowfile` may be null. Throws Error if an expression fails.
  http::ClientRequest build(const FlowFile* flowfile, Environment& environment) const;

  /// Whether the method is one that sends a flowfile, and known without one.
  bool always_has_body() const;

  /// Whether all calls go to the same server.
  bool has_one_server() const;

  /// The values of the secret parameters that the URL may hold.
  std::vector<std::string> secrets_in_url(const Redactor& redactor) const;

  static std::vector<PropertySpec> properties();

 private:
  std::string method(const Scope& scope) const;
  void add_body(http::ClientRequest& call, const FlowFile& flowfile, Environment& environment) const;

  Expression method_;
  Expression url_;
  Expression user_agent_;
  Expression content_type_;
  Expression form_name_;
  std::vector<std::pair<std::string, Expression>> form_fields_;
  HeaderRules headers_;
  bool sends_date_;
  bool sends_content_;
  bool sends_filename_;
  bool is_chunked_;
  bool is_gzipped_;
};

}  // namespace sluice::http_module
