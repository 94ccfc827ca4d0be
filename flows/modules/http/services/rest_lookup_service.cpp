#include <algorithm>
#include <array>

#include <sluice/flows/modules/http/header_rules.hpp>
#include <sluice/flows/modules/http/lazy_client.hpp>
#include <sluice/flows/modules/http/services/url_template.hpp>
#include <sluice/flows/sdk/memory_content.hpp>
#include <sluice/flows/sdk/records/coordinate_lookup_service.hpp>
#include <sluice/flows/sdk/records/record_path_property.hpp>
#include <sluice/flows/sdk/records/record_reader.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::http_module {
namespace {

using records::Value;

constexpr auto url_property = "URL";
constexpr auto record_reader = "Record Reader";
constexpr auto record_path = "Record Path";
constexpr auto response_handling = "Response Handling Strategy";
constexpr auto ssl_service = "SSL Context Service";
constexpr auto authentication = "Authentication Strategy";
constexpr auto oauth_service = "OAuth2 Access Token Provider";
constexpr auto proxy_service = "Proxy Configuration Service";
constexpr auto user_property = "Basic Authentication Username";
constexpr auto password_property = "Basic Authentication Password";
constexpr auto digest_property = "Use Digest Authentication";
constexpr auto connect_timeout = "Connection Timeout";
constexpr auto read_timeout = "Read Timeout";

constexpr ByteSize max_response_size = mebibytes(16);
constexpr std::array<std::string_view, 4> methods{"GET", "POST", "PUT", "DELETE"};

/// These say that the server cannot answer just now, whatever the key.
constexpr std::array unavailable_statuses{429, 502, 503, 504};

std::string_view coordinate(std::span<const Variable> coordinates, AttributeKey name) {
  const auto found = std::ranges::find(coordinates, name, &Variable::name);
  return found != coordinates.end() ? found->value : "";
}

void set_method_and_body(http::ClientRequest& request, std::span<const Variable> coordinates) {
  if (const std::string_view given = trim(coordinate(coordinates, "request.method")); !given.empty()) {
    const auto* const method =
        std::ranges::find_if(methods, [&](std::string_view one) { return equals_ignoring_case(one, given); });
    if (method == methods.end())
      throw Error("request.method is {}, and must be get, post, put or delete", quote(given));
    request.method = *method;
  }
  const std::string_view body = coordinate(coordinates, "request.body");
  if (trim(body).empty()) {
    if (request.method == "POST" || request.method == "PUT") throw Error("{} needs a request.body", request.method);
    return;
  }
  if (request.method == "GET") throw Error("a request.body needs a request.method other than get");
  const std::string_view type = trim(coordinate(coordinates, "mime.type"));
  if (type.empty()) throw Error("a request.body needs a mime.type");
  http::remove_header(request.headers, "Content-Type");
  request.headers.push_back({"Content-Type", std::string(type)});
  const auto open = [body]() -> http::Pull {
    return [rest = body](std::span<char> buffer) mutable {
      const std::size_t size = rest.copy(buffer.data(), buffer.size());
      rest.remove_prefix(size);
      return size;
    };
  };
  request.body = {open, body.size()};
}

class RestLookupService final : public records::CoordinateLookupService {
 public:
  explicit RestLookupService(Setup& setup)
      : url_(setup.expression(url_property)),
        headers_(setup, {}),
        reader_(setup.service<records::RecordReader>(record_reader)),
        fails_refusals_(setup.text(response_handling) == "EVALUATED"),
        client_({.connect_timeout = setup.duration(connect_timeout),
                 .read_timeout = setup.duration(read_timeout),
                 .user = std::string(trim(setup.text(user_property))),
                 .password = std::string(trim(setup.text(password_property))),
                 .uses_digest = setup.boolean(digest_property)},
                setup.service<TlsProvider>(ssl_service)) {
    if (setup.has(proxy_service)) setup.refuse(proxy_service, "RestLookupService does not go through proxies");
    if (setup.has(oauth_service) || setup.text(authentication) == "OAUTH2") {
      setup.refuse(setup.has(oauth_service) ? oauth_service : authentication,
                   "fetch the token with InvokeHTTP, and send it in a property Authorization");
    }
    if (setup.text(authentication) == "BASIC" && !setup.has(user_property))
      setup.refuse(authentication, fmt::format("Basic needs a {}", user_property));
    try {
      if (setup.has(record_path)) path_.emplace(setup.text(record_path));
    } catch (const Error& error) {
      setup.refuse(record_path, error.what());
    }
  }

  void stop() override { client_.reset(); }

  bool confine_to(const TestDirectory& /*directory*/) override { return is_stand_in_ = true; }

  std::unique_ptr<records::CoordinateLookups> open_coordinates(const FlowFile& flowfile) const override {
    return std::make_unique<Lookups>(*this, flowfile);
  }

 private:
  class Lookups final : public records::CoordinateLookups {
   public:
    Lookups(const RestLookupService& service, FlowFile flowfile) : service_(service), flowfile_(std::move(flowfile)) {}

    std::optional<Value> find(const Value& coordinates, Step& step, records::Arena& arena) override {
      return service_.find(coordinates, flowfile_, step, arena);
    }

   private:
    const RestLookupService& service_;
    FlowFile flowfile_;
  };

  std::optional<Value> find(const Value& coordinates, const FlowFile& flowfile, Step& step,
                            records::Arena& arena) const {
    std::vector<Variable> variables;
    std::string buffer;
    for (const auto& [name, value] : coordinates.members()) {
      variables.push_back({name == records::CoordinateLookups::only_key ? "key" : name,
                           arena.keep(records::to_text(value, key_formats_, buffer))});
    }
    const UrlTemplate::Filled filled = url_.fill(flowfile, variables);
    http::ClientRequest request{.url = filled.url, .headers = headers_.named(flowfile)};
    set_method_and_body(request, variables);
    std::ranges::for_each(request.headers, http::check_header);
    if (is_stand_in_) return std::nullopt;
    const std::string body = call(request, filled.has_fixed_server, step);
    if (trim(body).empty()) return std::nullopt;
    try {
      return read_answer(body, flowfile, arena);
    } catch (const Error& error) {
      throw Error("the answer of {} cannot be read: {}", http::Url(request.url).origin, error.what());
    }
  }

  /// A server that an attribute chose may be down for good, so that fails only its own flowfiles.
  std::string call(const http::ClientRequest& request, bool has_fixed_server, Step& step) const {
    std::string body;
    const auto keep = [&](const http::ResponseHead&, std::string_view bytes) {
      if (body.size() + bytes.size() > max_response_size.bytes)
        throw Error("the server's answer is larger than {}", to_text(max_response_size));
      body += bytes;
      return true;
    };
    try {
      const int status = client_.get(step.environment())->call(request, keep, step.stop_token()).status;
      if (status / 100 == 2) return body;
      const std::string refusal = fmt::format("{} answered {}", http::Url(request.url).origin, status);
      const bool is_unavailable = std::ranges::count(unavailable_statuses, status) > 0;
      if (is_unavailable && has_fixed_server) throw Outage(refusal);
      if (is_unavailable || fails_refusals_) throw Error(refusal);
      return body;
    } catch (const http::CallError& error) {
      if (!has_fixed_server || error.follows_redirect || error.kind() == http::CallError::Kind::bad_request) throw;
      throw Outage(error.what());
    }
  }

  std::optional<Value> read_answer(std::string_view body, FlowFile answer, records::Arena& arena) const {
    MemoryContent memory;
    answer.set_content(memory.view(body));
    const std::unique_ptr<records::RecordSource> source = reader_->open(answer);
    while (!source->prepare()) {
    }
    records::Record record;
    if (!source->next(record)) return std::nullopt;
    if (!path_) return arena.keep(record.fields);
    const records::Type type = records::record_type(source->schema());
    const records::Matches matches = path_->find({record.fields, &type, record.arena});
    if (matches.empty() || matches.front()->value.is_null()) return std::nullopt;
    records::Member selected{matches.front()->name, matches.front()->value};
    return arena.keep(selected.value.kind() == records::Kind::object ? selected.value : Value::object({&selected, 1}));
  }

  UrlTemplate url_;
  HeaderRules headers_;
  std::shared_ptr<records::RecordReader> reader_;
  std::optional<records::RecordPath> path_;
  records::ValueFormats key_formats_{.date = time::DatePattern("uuuu-MM-dd"),
                                     .time = time::DatePattern("HH:mm:ss"),
                                     .timestamp = time::DatePattern("uuuu-MM-dd'T'HH:mm:ss.SSSXXX")};
  bool fails_refusals_;
  bool is_stand_in_ = false;
  LazyClient client_;
};

}  // namespace

Spec rest_lookup_service_spec() {
  using enum PropertyType;
  return {
      .type = "RestLookupService",
      .summary = "Looks a record up by an HTTP request.",
      .details =
          "Each dynamic property of LookupRecord is a value that `URL` can read by its name, and LookupAttribute's key "
          "is `key`. The values `request.method` (get, post, put or delete), `request.body` and `mime.type` make the "
          "rest of the request. The result is the first record of the answer, which may have 16 MB. An empty answer "
          "finds nothing. A request may be repeated, so it should change nothing.\n\n"
          "After the host, what each `${...}` yields is percent-encoded, once. A value that would choose the host or "
          "port, or make `..` a segment of the path, fails its flowfile. Headers read attributes alone.\n\n"
          "While the server cannot be reached, times out, or answers 429, 502, 503 or 504, flowfiles wait in their "
          "queue. If an attribute chose the server, the flowfile fails instead. In a flow test the service sends "
          "nothing and finds nothing, unless it is live.",
      .properties =
          {{.name = url_property,
            .summary = "Such as `https://crm.example.com/customers/${id}`.",
            .required = true,
            .expressions = Expressions::flowfile,
            .may_hold_secret = true},
           records::record_reader_property(record_reader),
           {.name = record_path,
            .summary = "Selects a part of the answer's record. What is not a record becomes one with a single field.",
            .expressions = Expressions::environment},
           {.name = response_handling,
            .summary = "Whether an answer such as 404 is read like any other, or fails the flowfile.",
            .type = choice,
            .default_value = "RETURNED",
            .choices = {{"RETURNED", "Returned"}, {"EVALUATED", "Evaluated"}}},
           {.name = ssl_service,
            .summary = "Whom to trust, and the client's certificate. Without it, the system's authorities are trusted.",
            .type = service,
            .service = TlsProvider::kind},
           {.name = authentication,
            .summary = "`OAUTH2` is refused. As in NiFi, a user name is used under either of the others.",
            .type = choice,
            .default_value = "NONE",
            .choices = {{"NONE", "None"}, {"BASIC", "Basic"}, {"OAUTH2", "OAuth2"}}},
           {oauth_service, "Refused if set."},
           {proxy_service, "Refused if set."},
           {.name = user_property, .summary = "The user to log in as.", .expressions = Expressions::environment},
           {.name = password_property,
            .summary = "That user's password.",
            .expressions = Expressions::environment,
            .is_secret = true},
           {digest_property, "Logs in with Digest authentication instead.", boolean, "false"},
           {connect_timeout, "The longest time to connect, with TLS.", duration, "5 secs"},
           {read_timeout, "The longest that the server may send nothing.", duration, "15 secs"}},
      .dynamic_properties = HeaderRules::property("Its value, in each request."),
      .example = R"({"URL": "https://crm.example.com/customers/${id}", "Record Reader": "reader"})",
      .provides = records::LookupService::kind,
      .create_service = construct_service<RestLookupService>,
      .nifi = {.old_keys = {{"rest-lookup-url", url_property},
                            {"rest-lookup-record-reader", record_reader},
                            {"rest-lookup-record-path", record_path},
                            {"rest-lookup-response-handling-strategy", response_handling},
                            {"rest-lookup-ssl-context-service", ssl_service},
                            {"rest-lookup-authentication-strategy", authentication},
                            {"rest-lookup-oauth2-access-token-provider", oauth_service},
                            {"proxy-configuration-service", proxy_service},
                            {"rest-lookup-basic-auth-username", user_property},
                            {"rest-lookup-basic-auth-password", password_property},
                            {"rest-lookup-digest-auth", digest_property},
                            {"rest-lookup-connection-timeout", connect_timeout},
                            {"rest-lookup-read-timeout", read_timeout}},
               .has_header_properties = true},
  };
}

}  // namespace sluice::http_module
