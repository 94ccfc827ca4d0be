#include <algorithm>
#include <utility>

#include <sluice/flows/modules/http/invocation.hpp>
#include <sluice/flows/sdk/batch_sink.hpp>
#include <sluice/flows/sdk/nifi_conversion.hpp>
#include <sluice/flows/sdk/secrets.hpp>
#include <sluice/flows/sdk/text.hpp>
#include <sluice/flows/sdk/unreachable.hpp>

namespace sluice::http_module {
namespace {

using Kind = http::CallError::Kind;

constexpr auto penalizes_refusals = "Request Failure Penalization Enabled";
constexpr auto refusal_subject = "refusal";
constexpr Duration delay_after_refusal = std::chrono::seconds(1);

Kind kind_of(const std::exception& error) {
  const auto* failure = dynamic_cast<const http::CallError*>(&error);
  return failure != nullptr ? failure->kind() : Kind::bad_request;
}

/// Flows route on these names.
const char* exception_class(Kind kind) {
  switch (kind) {
    case Kind::bad_request:
      return "java.lang.IllegalArgumentException";
    case Kind::unknown_host:
      return "java.net.UnknownHostException";
    case Kind::no_connection:
      return "java.net.ConnectException";
    case Kind::tls:
      return "javax.net.ssl.SSLHandshakeException";
    case Kind::connect_timeout:
    case Kind::timeout:
      return "java.net.SocketTimeoutException";
    case Kind::other:
      break;
  }
  return "java.io.IOException";
}

std::string refusal_text(const http::ResponseHead& result) {
  std::string text = fmt::format("{} answered {}", http::Url(result.url).origin, result.status);
  if (!result.redirect_refusal.empty())
    text += fmt::format(", a redirect that is not followed: {}", result.redirect_refusal);
  return text;
}

/// It leaves out the server's address, which may come from an attribute.
std::string public_refusal_text(const http::ResponseHead& result) {
  return fmt::format("the server answered {}", result.status);
}

/// Never zero, or a `Retry-After` of 0 or with a past date would have the server called without a pause.
std::optional<Duration> pause_asked_by(const http::ResponseHead& result, Step& step) {
  const std::optional<Duration> asked = http::retry_after(result.headers, step.environment().time_of_day());
  return asked ? std::max(*asked, delay_after_refusal) : asked;
}

/// Where the request's flowfile goes, by the status of the response.
class Routing {
 public:
  explicit Routing(Setup& setup)
      : penalizes_refusals_(setup.boolean(penalizes_refusals)),
        original_(setup.relationship("Original")),
        retry_(setup.relationship("Retry")),
        no_retry_(setup.relationship("No Retry")) {}

  Relationship of(const http::ResponseHead& result, Step& step) const {
    if (result.status / 100 == 2) return original_;
    const bool is_temporary = result.status == 429 || result.status / 100 == 5;
    const Relationship relationship = is_temporary ? retry_ : no_retry_;
    if (is_temporary || penalizes_refusals_) step.penalize(relationship, pause_asked_by(result, step));
    return step.explain(relationship, refusal_text(result), public_refusal_text(result));
  }

 private:
  bool penalizes_refusals_;
  Relationship original_;
  Relationship retry_;
  Relationship no_retry_;
};

/// It keeps the kind of the failure for `invokehttp.java.exception.class`.
class ServerUnreachable final : public Unreachable {
 public:
  ServerUnreachable(const std::string& message, Kind why) : Unreachable(message), kind(why) {}

  Kind kind;
};

/// A request cannot be taken back, so each flowfile is a batch of its own.
class InvokeHttpSink final : public BatchSink {
 public:
  explicit InvokeHttpSink(Setup& setup)
      : invocation_(setup), routing_(setup), failure_(setup.relationship("Failure")) {}

  bool confine_to(const TestDirectory& /*directory*/) override {
    transport_ = Invocation::Transport::none;
    return true;
  }

  Policy policy() const override { return {.count = 1}; }

  std::unique_ptr<Writer> make_writer(std::string_view /*task_id*/, Step& /*step*/) const override {
    return std::make_unique<Caller>(*this);
  }

  Relationship refuse(FlowFile& flowfile, const std::exception& cause, Step& step) const override {
    const auto* unreachable = dynamic_cast<const ServerUnreachable*>(&cause);
    const std::string message = step.redactor().message(cause.what(), &flowfile);
    flowfile.set("invokehttp.java.exception.class",
                 exception_class(unreachable != nullptr ? unreachable->kind : kind_of(cause)));
    flowfile.set("invokehttp.java.exception.message", message);
    step.penalize(failure_);
    return step.fail(message);
  }

 private:
  class Caller final : public Writer {
   public:
    explicit Caller(const InvokeHttpSink& sink) : sink_(sink) {}

    void write(const FlowFile& flowfile, Step& step) override {
      try {
        exchange_ = sink_.invocation_.call(&flowfile, step, sink_.transport_);
      } catch (const http::CallError& error) {
        if (!error.is_unreachable() || !sink_.invocation_.has_one_server()) throw;
        throw ServerUnreachable(step.redactor().message(error.what(), &flowfile), error.kind());
      }
    }

    void commit(Step& /*step*/) override {}

    Relationship route(FlowFile& flowfile, std::size_t /*index*/, Step& step) override {
      const Invocation::Exchange exchange =
          std::exchange(exchange_, {});  // an idle task must not keep the body on the disk
      try {
        sink_.invocation_.deliver(exchange, &flowfile, step);
        return sink_.routing_.of(exchange.head, step);
      } catch (const Error& error) {
        return sink_.refuse(flowfile, error, step);
      }
    }

   private:
    const InvokeHttpSink& sink_;
    Invocation::Exchange exchange_;
  };

  Invocation invocation_;
  Routing routing_;
  Relationship failure_;
  Invocation::Transport transport_ = Invocation::Transport::network;
};

class InvokeHttpSource final : public Source {
 public:
  explicit InvokeHttpSource(Setup& setup) : invocation_(setup), routing_(setup) {}

  /// What it throws is an outage, so a server that cannot be reached is tried again with back-off.
  Next poll(Step& step) override {
    std::optional<FlowFile> request;
    if (invocation_.keeps_body_in_attribute()) request = step.create();
    const Invocation::Exchange exchange = invocation_.call(request ? &*request : nullptr, step);
    invocation_.deliver(exchange, request ? &*request : nullptr, step);
    const http::ResponseHead& result = exchange.head;
    if (request) step.send(*request, routing_.of(result, step));
    const bool reaches_flow = request || invocation_.always_responds();
    if (result.status / 100 == 2 || result.status == 304 || reaches_flow) {
      step.clear_trouble(refusal_subject);
    } else {
      step.report_trouble(refusal_subject, refusal_text(result), public_refusal_text(result));
    }
    if (result.status / 100 == 2) return {Next::When::drained};
    return {Next::When::drained, pause_asked_by(result, step).value_or(delay_after_refusal)};
  }

 private:
  Invocation invocation_;
  Routing routing_;
};

std::unique_ptr<Processor> create(Setup& setup) {
  // With nothing to send, a POST is a sink that has not been connected yet.
  if (setup.has_input() || RequestBuilder(setup).always_has_body()) return construct<InvokeHttpSink>(setup);
  return construct<InvokeHttpSource>(setup);
}

void convert_get_http(NifiConversion& old) {
  const bool keeps_cookies = old.take("redirect-cookie-policy", "default") != "ignoreCookies";
  const std::string follows = old.take("Follow Redirects", "false");
  old.set("Response Redirects Enabled", follows);
  if (keeps_cookies && equals_ignoring_case(follows, "true")) old.set("Response Cookie Strategy", "ACCEPT_ALL");
  if (const std::string name = old.take("Filename"); !name.empty()) {
    old.insert_after("Response", "filename", "UpdateAttribute", {{"filename", name}});
  }
  old.warn("GetHTTP became InvokeHTTP, which also fetches a resource that has not changed");
}

void convert_post_http(NifiConversion& old) {
  old.take("Max Batch Size");
  if (old.take("Compression Level", "0") != "0") old.set("Request Content-Encoding", "GZIP");
  if (equals_ignoring_case(old.take("Send as FlowFile"), "true")) {
    old.refuse("Send as FlowFile", "put a MergeContent with the format FlowFile Stream v3 before it");
  }
  if (!old.take("Max Data to Post per Second").empty()) {
    old.refuse("Max Data to Post per Second", "put a ControlRate before it");
  }
}

NifiMapping nifi_mapping() {
  return {
      .old_keys = {{"Add Response Headers to Request", "Response Header Request Attributes Enabled"},
                   {"Always Output Response", "Response Generation Required"},
                   {"Attributes to Send", "Request Header Attributes Pattern"},
                   {"Basic Authentication Password", "Request Password"},
                   {"Basic Authentication Username", "Request Username"},
                   {"Content-Encoding", "Request Content-Encoding"},
                   {"Content-Type", "Request Content-Type"},
                   {"Digest Authentication", "Request Digest Authentication Enabled"},
                   {"Follow Redirects", "Response Redirects Enabled"},
                   {"Include Date Header", "Request Date Header Enabled"},
                   {"Max Length To Put In Attribute", "Response Body Attribute Size"},
                   {"Penalize on \"No Retry\"", "Request Failure Penalization Enabled"},
                   {"Put Response Body In Attribute", "Response Body Attribute Name"},
                   {"Read Timeout", "Socket Read Timeout"},
                   {"Remote URL", "HTTP URL"},
                   {"Use Chunked Encoding", "Request Chunked Transfer-Encoding Enabled"},
                   {"Useragent", "Request User-Agent"},
                   {"Write Timeout", "Socket Write Timeout"},
                   {"cookie-strategy", "Response Cookie Strategy"},
                   {"disable-http2", "HTTP/2 Disabled"},
                   {"etag-max-cache-size", "Response Cache Size"},
                   {"flow-file-naming-strategy", "Response FlowFile Naming Strategy"},
                   {"form-body-form-name", "Request Multipart Form-Data Name"},
                   {"idle-timeout", "Socket Idle Timeout"},
                   {"ignore-response-content", "Response Body Ignored"},
                   {"max-idle-connections", "Socket Idle Connections"},
                   {"oauth2-access-token-provider", "Request OAuth2 Access Token Provider"},
                   {"proxy-configuration-service", "Proxy Configuration Service"},
                   {"send-message-body", "Request Body Enabled"},
                   {"set-form-filename", "Request Multipart Form-Data Filename Enabled"},
                   {"use-etag", "Response Cache Enabled"}},
      .dropped_keys = {{"Proxy Port", "*"},
                       {"Proxy Type", "*"},
                       {"invokehttp-proxy-password", "*"},
                       {"invokehttp-proxy-user", "*"},
                       {"Proxy Host", ""},
                       {"Trusted Hostname", ""},
                       {"OAuth2 Access Token Refresh Strategy", "ON_TOKEN_EXPIRATION"}},
      .default_limits = {{"Response Body Attribute Size", "256", "Response Body Attribute Name"}},
      .has_header_properties = true,
      .drops_loop_as_source = true,
      .predecessors =
          {{.type = "GetHTTP",
            .keys = {{"URL", "HTTP URL"},
                     {"Username", "Request Username"},
                     {"Password", "Request Password"},
                     {"Data Timeout", "Socket Read Timeout"},
                     {"User Agent", "Request User-Agent"},
                     {"Accept Content-Type", "Accept"}},
            .defaults = {{"Connection Timeout", "30 sec"}, {"Socket Read Timeout", "30 sec"}},
            .relationships = {{"success", "Response"}, {"", "Original"}, {"", "Retry"}, {"", "No Retry"}},
            .convert = convert_get_http},
           {.type = "PostHTTP",
            .keys = {{"URL", "HTTP URL"},
                     {"Username", "Request Username"},
                     {"Password", "Request Password"},
                     {"Data Timeout", "Socket Read Timeout"},
                     {"User Agent", "Request User-Agent"},
                     {"Attributes to Send as HTTP Headers (Regex)", "Request Header Attributes Pattern"}},
            .defaults = {{"HTTP Method", "POST"}, {"Connection Timeout", "30 sec"}, {"Socket Read Timeout", "30 sec"}},
            .relationships = {{"success", "Original"},
                              {"failure", "Failure"},
                              {"failure", "Retry"},
                              {"failure", "No Retry"},
                              {"", "Response"}},
            .convert = convert_post_http}},
  };
}

}  // namespace

Spec invoke_http_spec() {
  std::vector<PropertySpec> properties = Invocation::properties();
  properties.push_back({penalizes_refusals, "Penalizes what goes to `No Retry`.", PropertyType::boolean, "false"});
  return {
      .type = "InvokeHTTP",
      .summary = "Makes an HTTP request for each flowfile, and a flowfile of the response.",
      .details =
          "With no connection leading to it, it is a source that makes one request at each turn: set `every` or "
          "`cron`. With `tasks`, that many requests are under way at once. See [HTTP](guides/http.md).",
      .properties = std::move(properties),
      .dynamic_properties = HeaderRules::property("Its value. `post:form:` before a name makes a field of a form."),
      .relationships =
          {{"Original", "Requests that were answered with 2xx."},
           {"Response", "The responses to those, with the request's attributes and their own headers."},
           {.name = "Retry",
            .summary = "Requests answered with 5xx or 429, penalized for as long as `Retry-After` says. If it is not "
                       "connected, they become dead letters.",
            .is_failure = true,
            .counts_as_failure = true},
           {.name = "No Retry",
            .summary = "Requests answered with any other status. If it is not connected, they become dead letters.",
            .is_failure = true,
            .counts_as_failure = true,
            .is_penalized_in_loop = true},
           {"Failure", "Requests that could not be made, or got no whole response. They are penalized."}},
      .writes = {{"invokehttp.status.code", "The status of the response."},
                 {"<header>", "Each header of the response."},
                 {"invokehttp.status.message", "The words after it."},
                 {"invokehttp.response.body", "On the request, unless the status is 2xx: the start of the body."},
                 {"invokehttp.response.body.truncated", "`true` if the attribute with the body has only its start."},
                 {"invokehttp.request.url", "The URL, without any user, password and secret parameter."},
                 {"invokehttp.response.url", "The same after redirects."},
                 {"invokehttp.request.duration", "In milliseconds."},
                 {"invokehttp.tx.id", "A uuid that the request and the response share."},
                 {"invokehttp.remote.dn", "The subject of the server's certificate."},
                 {"invokehttp.java.exception.class", "On `Failure`: the kind of cause, by Java's name for it."},
                 {"invokehttp.java.exception.message", "On `Failure`: the cause."},
                 {"mime.type", "On the response: its `Content-Type`."}},
      .example = R"({"HTTP Method": "POST", "HTTP URL": "http://localhost:8081/events", "X-Origin": "${filename}"})",
      .create = create,
      .nifi = nifi_mapping(),
  };
}

}  // namespace sluice::http_module
