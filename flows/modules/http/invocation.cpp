#include <algorithm>

#include <sluice/flows/modules/http/invocation.hpp>
#include <sluice/flows/sdk/archives.hpp>
#include <sluice/flows/sdk/secrets.hpp>
#include <sluice/flows/sdk/step.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::http_module {
namespace {

constexpr auto body_attribute = "Response Body Attribute Name";
constexpr auto body_attribute_size = "Response Body Attribute Size";
constexpr auto headers_to_request = "Response Header Request Attributes Enabled";
constexpr auto header_prefix = "Response Header Request Attributes Prefix";
constexpr auto digest = "Request Digest Authentication Enabled";
constexpr auto proxy_service = "Proxy Configuration Service";
constexpr auto oauth_service = "Request OAuth2 Access Token Provider";
constexpr auto cache_enabled = "Response Cache Enabled";
constexpr auto naming = "Response FlowFile Naming Strategy";
constexpr AttributeKey truncated_key{"invokehttp.response.body.truncated"};

bool is_success(const http::ResponseHead& result) { return result.status / 100 == 2; }

AttributeMap header_attributes(const http::ResponseHead& result, std::string_view prefix) {
  AttributeMap attributes;
  for (const auto& [name, value] : http::join_repeated_headers(result.headers)) {
    attributes[std::string(prefix) + http::as_valid_utf8(name)] = http::as_valid_utf8(value);
  }
  if (!result.server_subject.empty()) attributes["invokehttp.remote.dn"] = result.server_subject;
  formats::archives::confine_names(attributes);
  return attributes;
}

std::string body_text(std::string_view bytes, const http::ResponseHead& result) {
  try {
    return decode_text(
        bytes, http::header_parameter(http::header_text(result.headers, "Content-Type"), "charset").value_or("UTF-8"));
  } catch (const Error&) {
    // The request has had its effect, so a character set that no one knows must not fail it.
    return http::as_valid_utf8(bytes);
  }
}

std::string_view last_segment(std::string_view path) {
  if (path.ends_with('/')) path.remove_suffix(1);
  return path.substr(path.rfind('/') + 1);
}

void set_all(FlowFile& flowfile, const AttributeMap& attributes) {
  for (const auto& [name, value] : attributes) flowfile.set(name, value);
}

}  // namespace

Invocation::Invocation(Setup& setup)
    : builder_(setup),
      client_({.connect_timeout = setup.duration("Connection Timeout"),
               .read_timeout = setup.duration("Socket Read Timeout"),
               .write_timeout = setup.duration("Socket Write Timeout"),
               .idle_timeout = setup.duration("Socket Idle Timeout"),
               .idle_connections = static_cast<std::size_t>(setup.integer("Socket Idle Connections")),
               .allows_http2 = !setup.boolean("HTTP/2 Disabled"),
               .follows_redirects = setup.boolean("Response Redirects Enabled"),
               .keeps_cookies = setup.text("Response Cookie Strategy") == "ACCEPT_ALL",
               .user = std::string(trim(setup.text("Request Username"))),
               .password = std::string(trim(setup.text("Request Password"))),
               .uses_digest = setup.boolean(digest),
               .max_expansion = static_cast<std::uint64_t>(setup.integer("Maximum Expansion"))},
              setup.service<TlsProvider>("SSL Context Service")),
      body_attribute_bytes_(static_cast<std::size_t>(setup.integer(body_attribute_size))),
      ignores_body_(setup.boolean("Response Body Ignored")),
      always_responds_(setup.boolean("Response Generation Required")),
      names_by_url_(setup.text(naming) == "URL_PATH"),
      response_(setup.relationship("Response")) {
  if (setup.has(body_attribute)) body_attribute_ = setup.expression(body_attribute);
  if (setup.boolean(headers_to_request)) header_prefix_ = setup.expression(header_prefix);
  // One byte more than an attribute can hold makes the flowfile fail.
  const bool takes_whole_body = body_attribute_ && !setup.given(body_attribute_size);
  if (takes_whole_body || body_attribute_bytes_ > max_attribute_bytes) body_attribute_bytes_ = max_attribute_bytes + 1;
  if (setup.has(proxy_service)) setup.refuse(proxy_service, "InvokeHTTP does not go through proxies");
  if (setup.has(oauth_service)) {
    setup.refuse(oauth_service, "fetch the token with another InvokeHTTP, and send it in a property Authorization");
  }
  if (setup.boolean(cache_enabled)) {
    setup.refuse(cache_enabled, "InvokeHTTP keeps no cache; a property If-None-Match can send a known ETag");
  }
}

bool Invocation::makes_response(const http::ResponseHead& result) const {
  return always_responds_ || (is_success(result) && !body_attribute_);
}

bool Invocation::notes_body(const http::ResponseHead& result) const { return !is_success(result) || body_attribute_; }

Invocation::Exchange Invocation::call(const FlowFile* request, Step& step, Transport transport) const {
  Environment& environment = step.environment();
  const http::ClientRequest call = builder_.build(request, environment);
  std::string start_of_body;
  const auto reader = [&](const http::ResponseHead& result, std::string_view bytes) {
    if (ignores_body_) return false;
    const bool is_noted = request != nullptr && notes_body(result);
    if (is_noted) start_of_body += bytes.substr(0, body_attribute_bytes_ + 1 - start_of_body.size());
    if (makes_response(result)) step.content().write(bytes);
    return makes_response(result) || (is_noted && start_of_body.size() <= body_attribute_bytes_);
  };
  const TimePoint start = environment.now();
  const http::Url url(call.url);
  http::ResponseHead result = transport == Transport::none
                                  ? http::ResponseHead{.status = 200, .reason = "OK", .url = url.without_user}
                                  : client_.get(environment)->call(call, reader, step.stop_token());

  const Redactor url_secrets({}, builder_.secrets_in_url(step.redactor()));
  Exchange exchange{.url = url_secrets.without_parameters(url.text == url.without_user ? call.url : url.without_user),
                    .start_of_body = std::move(start_of_body)};
  exchange.outcome = {
      {"invokehttp.status.code", std::to_string(result.status)},
      {"invokehttp.status.message", http::as_valid_utf8(result.reason)},
      {"invokehttp.request.url", exchange.url},
      {"invokehttp.request.duration", std::to_string(epoch_millis(environment.now()) - epoch_millis(start))},
      {"invokehttp.response.url", url_secrets.without_parameters(result.url)},
      {"invokehttp.tx.id", environment.random_uuid().text()}};
  if (makes_response(result)) {
    exchange.body = step.content().finish();
    if (names_by_url_ && call.method == "GET")
      exchange.filename = url_secrets.without_parameters(last_segment(url.path));
  }
  exchange.head = std::move(result);
  return exchange;
}

void Invocation::deliver(const Exchange& exchange, FlowFile* request, Step& step) const {
  const http::ResponseHead& result = exchange.head;
  step.set_transit_uri(exchange.url);
  std::optional<FlowFile> response;
  if (exchange.body) {
    response = request != nullptr ? step.clone(*request) : step.create();
    response->set_content(*exchange.body);
    set_all(*response, response_attributes(result, exchange.filename));
    set_all(*response, exchange.outcome);
  }
  if (request != nullptr) {
    if (notes_body(result) && !ignores_body_) note_body(*request, exchange.start_of_body, result, step.redactor());
    if (header_prefix_) set_all(*request, header_attributes(result, trim(header_prefix_->text(*request))));
    set_all(*request, exchange.outcome);
  }
  // Last, so that a request that fails has no response.
  if (response) step.send(*response, response_);
}

void Invocation::note_body(FlowFile& request, std::string_view start, const http::ResponseHead& result,
                           const Redactor& redactor) const {
  const std::string text = body_text(start.substr(0, body_attribute_bytes_), result);
  if (body_attribute_) {
    request.set(body_attribute_->text(request), text);
  } else {
    // A refusal may quote the key that it refuses.
    request.set("invokehttp.response.body", redactor.without_parameters(text));
  }
  if (start.size() > body_attribute_bytes_) {
    request.set(truncated_key, "true");
  } else if (request.get(truncated_key)) {
    request.remove(truncated_key);
  }
}

AttributeMap Invocation::response_attributes(const http::ResponseHead& result, std::string_view filename) const {
  AttributeMap attributes = header_attributes(result, "");
  if (!filename.empty()) {
    attributes["filename"] = filename;
    formats::archives::confine_names(attributes);
  }
  const std::string_view type = http::header_text(result.headers, "Content-Type");
  if (!ignores_body_ && !type.empty()) attributes["mime.type"] = http::as_valid_utf8(type);
  return attributes;
}

std::vector<PropertySpec> Invocation::properties() {
  std::vector<PropertySpec> all = RequestBuilder::properties();
  all.insert(
      all.end(),
      {{"HTTP/2 Disabled", "Keeps to HTTP/1.1 where an https server offers HTTP/2.", PropertyType::boolean, "false"},
       {.name = "SSL Context Service",
        .summary = "Whom to trust in place of the system's authorities, and a certificate to show.",
        .type = PropertyType::service,
        .service = TlsProvider::kind},
       {"Connection Timeout", "The longest time to connect, with TLS.", PropertyType::duration, "5 secs"},
       {"Socket Read Timeout", "The longest that the server may send nothing.", PropertyType::duration, "15 secs"},
       {"Socket Write Timeout", "The longest that the server may take nothing.", PropertyType::duration, "15 secs"},
       {"Socket Idle Timeout",
        "A connection that has rested longer is not used again. For POST and PATCH it is under 2 seconds.",
        PropertyType::duration, "5 mins"},
       {.name = "Socket Idle Connections",
        .summary = "How many connections each task keeps open.",
        .type = PropertyType::integer,
        .default_value = "5",
        .minimum = 0},
       {proxy_service, "Refused if set."},
       {oauth_service, "Refused if set."},
       {.name = "OAuth2 Access Token Refresh Strategy",
        .summary = "Goes with `Request OAuth2 Access Token Provider`.",
        .type = PropertyType::choice,
        .default_value = "ON_TOKEN_EXPIRATION",
        .choices = {{"ON_TOKEN_EXPIRATION"}, {"ON_UNAUTHORIZED_RESPONSE"}}},
       {"Request Username", "Logs in with Basic authentication."},
       {.name = "Request Password", .summary = "The user's password.", .may_be_empty = true, .is_secret = true},
       {digest, "Logs in with Digest authentication instead.", PropertyType::boolean, "false"},
       {.name = body_attribute,
        .summary = "Puts the response's body into this attribute of the request, and makes no flowfile of it.",
        .expressions = Expressions::flowfile},
       {.name = body_attribute_size,
        .summary = "How many bytes of the body an attribute takes. Unless the flow sets it, `Response Body Attribute "
                   "Name` gets the whole body.",
        .type = PropertyType::integer,
        .default_value = "256",
        .minimum = 1},
       {"Response Body Ignored", "Drops the response's body.", PropertyType::boolean, "false"},
       {cache_enabled, "Refused if true.", PropertyType::boolean, "false"},
       {"Response Cache Size", "Goes with `Response Cache Enabled`.", PropertyType::size, "10MB"},
       {.name = "Response Cookie Strategy",
        .summary = "Whether to keep cookies, in memory, and send them back.",
        .type = PropertyType::choice,
        .default_value = "DISABLED",
        .choices = {{"DISABLED"}, {"ACCEPT_ALL"}}},
       {"Response Generation Required", "Makes a flowfile of every response, whatever its status.",
        PropertyType::boolean, "false"},
       {.name = naming,
        .summary = "With `URL_PATH`, the response to a GET has the last part of the path as its `filename`.",
        .type = PropertyType::choice,
        .default_value = "RANDOM",
        .choices = {{"RANDOM"}, {"URL_PATH"}}},
       {headers_to_request, "Gives the response's headers to the request too.", PropertyType::boolean, "false"},
       {.name = header_prefix,
        .summary = "What the names of those attributes begin with.",
        .expressions = Expressions::flowfile,
        .may_be_empty = true},
       {"Response Redirects Enabled", "Follows up to 20 redirects: see [HTTP](guides/http.md#redirects).",
        PropertyType::boolean, "true"},
       {.name = "Maximum Expansion",
        .summary =
            "How many times its size a compressed response may expand to, past the first 64 MB. NiFi has no limit.",
        .type = PropertyType::integer,
        .default_value = "200",
        .minimum = 1}});
  return all;
}

}  // namespace sluice::http_module
