#include <algorithm>
#include <array>

#include <boost/algorithm/string/case_conv.hpp>
#include <fmt/format.h>

#include <sluice/flows/modules/http/form_parts.hpp>
#include <sluice/flows/modules/http/listener_endpoint.hpp>
#include <sluice/flows/modules/http/request_attributes.hpp>
#include <sluice/flows/modules/http/services/context_map.hpp>
#include <sluice/flows/sdk/flowfiles.hpp>
#include <sluice/flows/sdk/step.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::http_module {
namespace {

using net::ClientCertificate;

constexpr auto hostname = "Hostname";
constexpr auto threads = "Maximum Threads";
constexpr auto url_charset = "Default URL Character Set";
constexpr auto authentication = "Client Authentication";
constexpr auto more_methods = "Additional HTTP Methods";
constexpr auto parameter_names = "Parameters to Attributes List";
constexpr auto decompresses = "Decompress Request Body";

constexpr auto usual_methods = std::to_array<std::pair<std::string_view, bool>>(
    {{"GET", true}, {"POST", true}, {"PUT", true}, {"DELETE", true}, {"HEAD", false}, {"OPTIONS", false}});

ClientCertificate read_authentication(Setup& setup, bool has_tls) {
  const std::string choice = setup.text(authentication);
  if (choice == "No Authentication") return ClientCertificate::none;
  if (choice == "Want Authentication") return ClientCertificate::wanted;
  if (!has_tls) setup.refuse(authentication, "Need Authentication needs an SSL Context Service");
  return ClientCertificate::required;
}

class HandleHttpRequest final : public Listener {
 public:
  explicit HandleHttpRequest(Setup& setup)
      : endpoint_(setup, hostname, threads),
        client_(read_authentication(setup, endpoint_.tls != nullptr)),
        contexts_(setup.service<ContextMap>("HTTP Context Map")),
        methods_(parse_name_list(setup.text(more_methods))),
        parameters_(parse_name_list(setup.text(parameter_names))),
        charset_(setup.text(url_charset)),
        form_rules_(read_form_rules(setup)),
        decompresses_(setup.boolean(decompresses)),
        batch_(static_cast<std::size_t>(setup.integer("Container Queue Size"))),
        success_(setup.relationship("success")) {
    for (const auto& [method, is_default] : usual_methods) {
      if (setup.boolean(fmt::format("Allow {}", method))) methods_.emplace(method);
    }
    if (setup.has("Allowed Paths")) paths_ = setup.regex("Allowed Paths");
    try {
      decode_text("", charset_);
    } catch (const Error& error) {
      setup.refuse(url_charset, error.what());
    }
    endpoint_.options.answer_timeout = contexts_->request_expiration();
    endpoint_.options.max_connections += contexts_->capacity();
  }

  void check(Environment& /*environment*/) const override { http::Server::check(endpoint_.load(client_)); }

  void open(EngineCallbacks callbacks) override {
    queue_.open(std::move(callbacks));
    server_.emplace(endpoint_.load(client_), [this](http::Request request) { return handle(std::move(request)); });
  }

  Next poll(Step& step) override {
    if (!std::exchange(has_begun_, true)) {
      step.log(LogLevel::info, fmt::format("listening on {} port {}", endpoint_.options.host, server_->port()));
    }
    for (const ReceivedRequest& received : queue_.take(batch_)) send(received, step);
    return {Next::When::woken};
  }

 private:
  std::string allowed_methods() const { return boost::to_upper_copy(fmt::format("{}", fmt::join(methods_, ", "))); }

  std::unique_ptr<http::BodyReceiver> handle(http::Request request) {
    endpoint_.check_origin(request);
    if (std::ranges::none_of(methods_, [&](const auto& it) { return equals_ignoring_case(it, request.method); })) {
      throw http::RequestError::method_not_allowed(allowed_methods());
    }
    const std::string path = resolved_path(request);
    if (paths_ && !paths_->matches(path)) throw http::RequestError(404, "there is nothing at this path");
    BodyRules rules = is_form(request) ? form_rules_ : BodyRules{};
    if (decompresses_) rules.coding = http::coding_of(request.headers);
    rules.max_expansion = endpoint_.max_expansion;
    return queue_.receive(std::move(request), rules);
  }

  void send(const ReceivedRequest& received, Step& step) const {
    const Content body = received.store_body(step);
    AttributeMap attributes;
    std::vector<Part> parts{{{}, body}};
    try {
      attributes = request_attributes(received.request, body, server_->port(), charset_, parameters_);
      if (is_form(received.request)) parts = form_parts(received.request, body);
    } catch (const Error& error) {
      return received.reply->send(http::Response::plain_text(400, error.what()));
    }

    const std::string identifier = step.environment().random_uuid().text();
    if (!contexts_->add(identifier, received.reply)) {
      return received.reply->send(http::Response::plain_text(503, "too many requests are waiting; try again later"));
    }
    attributes[ContextMap::attribute] = identifier;
    if (step.member() != 0) attributes[ContextMap::node_attribute] = std::to_string(step.member());
    step.set_transit_uri(attributes.at(ContextMap::url_attribute));
    for (const Part& part : parts) {
      FlowFile flowfile = step.create();
      flowfile.set_content(part.content);
      for (const auto& [name, value] : attributes) flowfile.set(name, value);
      for (const auto& [name, value] : part.attributes) flowfile.set(name, value);
      step.send(flowfile, success_);
    }
  }

  ListenerEndpoint endpoint_;
  ClientCertificate client_;
  std::shared_ptr<ContextMap> contexts_;
  NameSet methods_;
  std::optional<Regex> paths_;
  NameSet parameters_;
  std::string charset_;
  BodyRules form_rules_;
  bool decompresses_;
  std::size_t batch_;
  Relationship success_;
  bool has_begun_ = false;

  // The server comes last, so that its thread ends first.
  RequestQueue queue_;
  std::optional<http::Server> server_;
};

std::vector<PropertySpec> own_properties() {
  std::vector<PropertySpec> properties{
      {.name = "Listening Port",
       .summary = "With 0, any that is free; the log says which.",
       .type = PropertyType::integer,
       .default_value = "80",
       .expressions = Expressions::environment},
      {.name = "HTTP Context Map",
       .summary = "Where requests wait for HandleHttpResponse.",
       .type = PropertyType::service,
       .required = true,
       .service = ContextMap::kind},
      {"Allowed Paths", "A request whose whole path does not match is answered with 404.", PropertyType::regex},
      {url_charset, "What the escapes of a query stand for, unless the request names a character set.",
       PropertyType::text, "UTF-8"},
      {.name = more_methods, .summary = "More methods to allow, with commas between.", .may_be_empty = true},
      {.name = authentication,
       .summary = "Whether a client must show a certificate.",
       .type = PropertyType::choice,
       .default_value = "No Authentication",
       .choices = {{"No Authentication"}, {"Want Authentication"}, {"Need Authentication"}}},
      {.name = "Container Queue Size",
       .summary = "How many requests enter the flow in one transaction. More wait for the next.",
       .type = PropertyType::integer,
       .default_value = "50",
       .minimum = 1},
      {decompresses,
       "Undoes a `Content-Encoding` of `gzip` or `deflate`, and answers any other with 415. NiFi leaves the body as it "
       "came.",
       PropertyType::boolean, "true"},
      {.name = parameter_names,
       .summary = "Parameters of the query or of a URL-encoded form to make attributes of, with commas between.",
       .may_be_empty = true},
  };
  for (const auto& [method, is_default] : usual_methods) {
    properties.push_back({fmt::format("Allow {}", method), "If not, such a request is answered with 405.",
                          PropertyType::boolean, is_default ? "true" : "false"});
  }
  return properties;
}

}  // namespace

Spec handle_http_request_spec() {
  return {
      .type = "HandleHttpRequest",
      .summary = "Makes a flowfile of each HTTP request, and keeps the client waiting for HandleHttpResponse.",
      .details =
          "A form makes a flowfile for each part. Under back pressure the answer is 503. See [HTTP](guides/http.md).",
      .properties = with_form_properties(with_endpoint_properties(own_properties(), hostname, threads)),
      .relationships = {{"success", "The requests, with their bodies as content."}},
      .writes = with_form_attributes({
          {ContextMap::attribute, "What HandleHttpResponse finds the request by."},
          {ContextMap::node_attribute, "In a cluster, the number of the node that has the request."},
          {"http.method", "Such as `GET`."},
          {"http.protocol", "Such as `HTTP/1.1`."},
          {"http.request.uri", "The path as it was sent. `http.request.url` has the scheme and the host too."},
          {"http.servlet.path", "The path, decoded and with `..` resolved. `http.context.path` is empty."},
          {"http.query.string", "The query, decoded."},
          {"http.query.param.<name>", "Each parameter of the query."},
          {"http.param.<name>", "Each of `Parameters to Attributes List`."},
          {"http.headers.<name>", "Each header. The values of one that is repeated are joined."},
          {"http.cookie.<name>.value", "Each cookie."},
          {"http.locale", "The first of `Accept-Language`."},
          {"mime.type", "The `Content-Type`. Its character set is in `http.character.encoding`."},
          {"http.remote.addr", "The client's address, as is `http.remote.host`."},
          {"http.local.addr", "The address that it reached, as is `http.local.name`."},
          {"http.server.name", "From the header `Host`, as is `http.server.port`."},
          {"http.subject.dn", "The subject of the client's certificate. `http.issuer.dn` is its issuer."},
          {"http.certificate.sans.<n>.name", "Each of its alternative names, from 0, with its kind in `.nameType`."},
      }),
      .example = R"({"Listening Port": 8080, "HTTP Context Map": "requests", "Allowed Paths": "/orders/.*"})",
      .create = construct<HandleHttpRequest>,
      .nifi = {.old_keys = {{"parameters-to-attributes", "Parameters to Attributes List"}},
               .new_keys = {{"Parameters to Attributes", "Parameters to Attributes List"}},
               .listen_address = "Hostname"},
  };
}

}  // namespace sluice::http_module
