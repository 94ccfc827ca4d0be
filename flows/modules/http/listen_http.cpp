#include <algorithm>
#include <iterator>

#include <sluice/flows/modules/http/listener_endpoint.hpp>
#include <sluice/flows/modules/http/posted_parts.hpp>
#include <sluice/flows/sdk/archives.hpp>
#include <sluice/flows/sdk/step.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::http_module {
namespace {

using http::Request;
using http::RequestError;
using net::ClientCertificate;

constexpr auto address = "Listening Address";
constexpr auto threads = "Maximum Thread Pool Size";
constexpr auto health_port = "Listening Port for Health Check Requests";
constexpr auto max_rate = "Max Data to Receive per Second";
constexpr auto authentication = "Client Authentication";
constexpr auto subject_pattern = "Authorized Subject DN Pattern";
constexpr auto issuer_pattern = "Authorized Issuer DN Pattern";
constexpr auto unconfirmed_time = "Max Unconfirmed Flowfile Time";
constexpr auto header_pattern = "HTTP Headers to receive as Attributes (Regex)";

constexpr AttributeKey host_key{"restlistener.remote.source.host"};
constexpr AttributeKey uri_key{"restlistener.request.uri"};
constexpr AttributeKey subject_key{"restlistener.remote.user.dn"};
constexpr AttributeKey issuer_key{"restlistener.remote.issuer.dn"};

/// A run takes this many flowfiles whatever room there is, since their posts were accepted while there was some.
constexpr std::size_t min_flowfiles_per_run = 1000;

std::string_view or_none(const std::string& name) { return name.empty() ? std::string_view("none") : name; }

std::optional<Regex> narrowing(const Setup& setup, const char* property) {
  return setup.text(property) == ".*" ? std::nullopt : std::optional(setup.regex(property));
}

std::optional<ClientCertificate> read_authentication(Setup& setup, bool has_tls) {
  const std::string choice = setup.text(authentication);
  if (choice == "AUTO") return std::nullopt;
  if (choice == "REQUIRED" && !has_tls) setup.refuse(authentication, "REQUIRED needs an SSL Context Service");
  if (choice == "NONE") return ClientCertificate::none;
  return choice == "WANT" ? ClientCertificate::wanted : ClientCertificate::required;
}

std::string read_path(Setup& setup) {
  const std::string path = setup.text("Base Path");
  if (path.starts_with('/') || path.ends_with('/')) setup.refuse("Base Path", "it must neither begin nor end with /");
  return "/" + path;
}

http::Coding posted_coding(const Request& request) {
  const http::Coding coding = http::coding_of(request.headers);
  const bool is_gzipped_by_nifi = equals_ignoring_case(http::header_text(request.headers, "flowfile-gzipped"), "true");
  return coding == http::Coding::identity && is_gzipped_by_nifi ? http::Coding::gzip : coding;
}

class ListenHttp final : public Listener {
 public:
  explicit ListenHttp(Setup& setup)
      : endpoint_(setup, address, threads),
        client_(read_authentication(setup, endpoint_.tls != nullptr)),
        path_(read_path(setup)),
        subjects_(narrowing(setup, subject_pattern)),
        issuers_(narrowing(setup, issuer_pattern)),
        form_rules_(read_form_rules(setup)),
        status_(setup.integer("Return Code")),
        success_(setup.relationship("success")) {
    if (setup.has(header_pattern)) headers_ = setup.regex(header_pattern);
    if (setup.has(max_rate)) endpoint_.options.max_per_second = setup.size(max_rate);
    if (setup.has(health_port)) health_port_ = read_port(setup, health_port);
    if (health_port_ == endpoint_.options.port && health_port_ != 0) {
      setup.refuse(health_port, "it must differ from Listening Port");
    }
    if (status_ > 599) setup.refuse("Return Code", "a status is at most 599");
    if (setup.duration(unconfirmed_time) != std::chrono::minutes(1)) {
      setup.refuse(unconfirmed_time, "posts are committed at once and never held for a confirmation; remove it");
    }
    for (const char* name : {"Record Reader", "Record Writer"}) {
      if (setup.has(name)) setup.refuse(name, "ListenHTTP does not convert records; put ConvertRecord after it");
    }
  }

  void check(Environment& /*environment*/) const override {
    http::Server::check(endpoint_.load(client_));
    if (health_port_) http::Server::check(health_options());
  }

  void open(EngineCallbacks callbacks) override {
    queue_.open(std::move(callbacks));
    server_.emplace(endpoint_.load(client_), [this](Request request) { return handle(std::move(request)); });
    if (health_port_) health_server_.emplace(health_options(), [this](const Request& it) { return handle_health(it); });
  }

  Next poll(Step& step) override {
    if (!std::exchange(has_begun_, true)) {
      step.log(LogLevel::info, fmt::format("listening on {} port {}", endpoint_.options.host, server_->port()));
    }
    std::ranges::move(queue_.take(), std::back_inserter(posts_));
    std::vector<std::shared_ptr<http::Reply>> replies;
    for (std::size_t sent = 0; !posts_.empty() && (sent < min_flowfiles_per_run || step.room() > 0);
         posts_.pop_front()) {
      const std::size_t count = send(posts_.front(), step);
      if (count > 0) replies.push_back(std::move(posts_.front().reply));
      sent += count;
    }
    if (replies.empty()) return {Next::When::woken};
    step.after_commit([replies = std::move(replies), status = static_cast<int>(status_)] {
      for (const auto& reply : replies) reply->send({status, {{"Content-Type", "text/plain"}}});
    });
    // What comes during this commit could not be synced before the next, so it may as well make one transaction.
    return {posts_.empty() ? Next::When::committed : Next::When::continuing};
  }

 private:
  http::ServerOptions health_options() const {
    http::ServerOptions options = endpoint_.load(ClientCertificate::none);
    options.port = *health_port_;
    return options;
  }

  std::unique_ptr<http::BodyReceiver> handle_health(const Request& request) const {
    if (http::percent_decoded(request.path) != path_ + "/healthcheck")
      throw RequestError(404, "there is nothing at this path");
    if (request.method != "GET" && request.method != "HEAD") throw RequestError::method_not_allowed("GET, HEAD");
    return http::respond_with({.headers = {{"Content-Type", "text/plain"}}, .text = "OK"});
  }

  std::unique_ptr<http::BodyReceiver> handle(Request request) {
    if (request.path != path_ && http::percent_decoded(request.path) != path_) {
      if (health_port_) throw RequestError(404, "there is nothing at this path");
      return handle_health(request);
    }
    endpoint_.check_origin(request);
    if (request.method == "HEAD") {
      // NiFi asks this way what it may send.
      return http::respond_with({.headers = {{"Accept", "application/flowfile-v3,application/flowfile-v2,*/*;q=0.8"},
                                             {"Accept-Encoding", "gzip"},
                                             {"x-nifi-transfer-protocol-version", "3"}}});
    }
    if (request.method != "POST") throw RequestError::method_not_allowed("POST, HEAD");
    const net::PeerIdentity& identity = request.peer->identity;
    if ((subjects_ && !subjects_->matches(or_none(identity.subject))) ||
        (issuers_ && !issuers_->matches(or_none(identity.issuer)))) {
      throw RequestError(403, "the client has no certificate that is authorized here");
    }
    BodyRules rules = is_form(request) ? form_rules_ : BodyRules{};
    rules.coding = posted_coding(request);
    rules.max_expansion = endpoint_.max_expansion;
    return queue_.receive(std::move(request), rules);
  }

  /// Returns how many flowfiles it made, and none if it has refused the post.
  std::size_t send(const ReceivedRequest& post, Step& step) const {
    const Request& request = post.request;
    const Content body = post.store_body(step);
    std::vector<Part> parts;
    AttributeMap from_headers;
    try {
      for (const auto& [name, value] : headers_ ? http::join_repeated_headers(request.headers) : http::Headers()) {
        if (headers_->matches(name)) from_headers.emplace(name, http::as_valid_utf8(value));
      }
      parts = posted_parts(request, body);
    } catch (const Error& error) {
      post.reply->send(http::Response::plain_text(400, error.what()));
    }

    const http::Peer& peer = *request.peer;
    step.set_transit_uri(fmt::format("http{}://{}{}", peer.is_secure ? "s" : "",
                                     net::HostPort{peer.local_address, server_->port()}.text(), path_));
    const std::string_view filename = http::header_text(request.headers, "filename");
    for (Part& part : parts) {
      if (!filename.empty()) part.attributes.emplace("filename", http::as_valid_utf8(filename));
      for (const auto& [name, value] : from_headers) part.attributes[name] = value;
      formats::archives::confine_names(part.attributes);

      FlowFile flowfile = step.create();
      flowfile.set_content(part.content);
      for (const auto& [name, value] : part.attributes) flowfile.set(name, value);
      flowfile.set(host_key, request.peer->address);
      flowfile.set(uri_key, http::as_valid_utf8(request.path));
      flowfile.set(subject_key, or_none(request.peer->identity.subject));
      flowfile.set(issuer_key, or_none(request.peer->identity.issuer));
      step.send(flowfile, success_);
    }
    return parts.size();
  }

  ListenerEndpoint endpoint_;
  std::optional<ClientCertificate> client_;
  std::optional<std::uint16_t> health_port_;
  std::string path_;
  std::optional<Regex> subjects_;
  std::optional<Regex> issuers_;
  std::optional<Regex> headers_;
  BodyRules form_rules_;
  std::int64_t status_;
  Relationship success_;

  bool has_begun_ = false;
  std::deque<ReceivedRequest> posts_;

  // The servers come last, so that their threads end first.
  RequestQueue queue_;
  std::optional<http::Server> server_;
  std::optional<http::Server> health_server_;
};

std::vector<PropertySpec> own_properties() {
  return {
      {.name = "Base Path",
       .summary = "Clients post to `/` and this. `/healthcheck` below it answers a GET with `OK`.",
       .default_value = "contentListener",
       .expressions = Expressions::environment},
      {.name = "Listening Port",
       .summary = "With 0, any that is free; the log says which.",
       .type = PropertyType::integer,
       .required = true,
       .expressions = Expressions::environment},
      {.name = health_port,
       .summary = "Moves the health check to a port of its own, which asks for no client certificate.",
       .type = PropertyType::integer,
       .expressions = Expressions::environment},
      {.name = max_rate, .summary = "Slows all bodies together to this.", .type = PropertyType::size, .minimum = 1},
      {.name = authentication,
       .summary = "Whether a client must show a certificate. `AUTO` requires one if the service names authorities.",
       .type = PropertyType::choice,
       .default_value = "AUTO",
       .choices = {{"AUTO"}, {"WANT"}, {"REQUIRED"}, {"NONE"}}},
      {subject_pattern, "Must match the client's name, such as `CN=a, O=b`, or `none` if it has no certificate.",
       PropertyType::regex, ".*"},
      {issuer_pattern, "The same for the name of who issued its certificate.", PropertyType::regex, ".*"},
      {unconfirmed_time, "Only the default is allowed: no post is held for a confirmation.", PropertyType::duration,
       "60 secs"},
      {header_pattern, "Headers whose whole name matches become attributes.", PropertyType::regex},
      {.name = "Return Code",
       .summary = "The status that says that a post is on the disk.",
       .type = PropertyType::integer,
       .default_value = "200",
       .minimum = 200},
      {"Record Reader", "Refused if set."},
      {"Record Writer", "Refused if set."},
  };
}

}  // namespace

Spec listen_http_spec() {
  return {
      .type = "ListenHTTP",
      .summary = "Makes flowfiles of what clients post, and answers once they are on the disk.",
      .details =
          "A body makes one flowfile, a form one for each part, and a package of flowfiles one for each of those. "
          "Under back pressure the answer is 503. See [HTTP](guides/http.md).",
      .properties = with_form_properties(with_endpoint_properties(own_properties(), address, threads)),
      .relationships = {{"success", "What was posted."}},
      .writes = with_form_attributes({{"filename", "The header `filename`, made safe, if there is one."},
                                      {"<name>", "Each header that is asked for, and each attribute of a package."},
                                      {"restlistener.remote.source.host", "The client's address."},
                                      {"restlistener.request.uri", "The path that it posted to."},
                                      {"restlistener.remote.user.dn", "The subject of its certificate, or `none`."},
                                      {"restlistener.remote.issuer.dn", "The issuer of its certificate, or `none`."}}),
      .example = R"({"Listening Port": 8081, "Base Path": "events"})",
      .create = construct<ListenHttp>,
      .nifi = {.old_keys = {{"Authorized DN Pattern", "Authorized Subject DN Pattern"},
                            {"health-check-port", "Listening Port for Health Check Requests"},
                            {"max-thread-pool-size", "Maximum Thread Pool Size"}},
               .new_keys = {{"HTTP Headers for Attributes", "HTTP Headers to receive as Attributes (Regex)"}},
               .listen_address = "Listening Address"},
  };
}

}  // namespace sluice::http_module
