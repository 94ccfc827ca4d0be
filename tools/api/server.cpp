#include <algorithm>
#include <array>

#include <sluice/flows/model/redactor.hpp>
#include <sluice/flows/os/path_lock.hpp>
#include <sluice/tools/api/assets.hpp>
#include <sluice/tools/api/authenticator.hpp>
#include <sluice/tools/api/cluster.hpp>
#include <sluice/tools/api/operations.hpp>
#include <sluice/tools/api/routes.hpp>
#include <sluice/tools/api/worker_pool.hpp>

namespace sluice::api {
namespace {

using http::RequestError;
using http::Response;
using ReplyTo = std::shared_ptr<http::Reply>;

constexpr ByteSize max_body = mebibytes(4);

/// The least time before a wrong credential is answered.
constexpr Duration failure_delay = std::chrono::milliseconds(500);

constexpr std::array<std::array<std::string_view, 3>, 4> page_files{{
    {"/", "index.html", "text/html; charset=utf-8"},
    {"/app.js", "app.js", "text/javascript; charset=utf-8"},
    {"/app.css", "app.css", "text/css; charset=utf-8"},
    {"/icon.svg", "icon.svg", "image/svg+xml"},
}};

Response with_security_headers(Response response) {
  http::remove_header(response.headers, "X-Content-Type-Options");
  response.headers.insert(
      response.headers.end(),
      {{"Content-Security-Policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; "
        "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"},
       {"X-Content-Type-Options", "nosniff"},
       {"Referrer-Policy", "no-referrer"},
       {"Cache-Control", "no-store"}});
  if (response.status == 401) response.headers.push_back({"WWW-Authenticate", "Bearer"});
  return response;
}

/// For the exception in flight.
Response failure_response() {
  try {
    throw;
  } catch (const RequestError& refusal) {
    return refusal.response();
  } catch (const operate::Conflict& conflict) {
    return Response::plain_text(409, conflict.what());
  } catch (const Outage& outage) {
    return Response::plain_text(503, outage.what());
  } catch (const FileError& error) {
    return Response::plain_text(500, error.what());
  } catch (const Exception& error) {
    return Response::plain_text(400, error.what());
  } catch (const std::exception& error) {
    return Response::plain_text(500, error.what());
  }
}

std::string audited_text(const Query& query, const Redactor& redactor) {
  std::string text;
  for (const auto& [name, value] : query.pairs) {
    const std::string attribute = value.substr(0, value.find('='));
    const bool is_secret = name == "attr" && redactor.is_secret(attribute);
    text += fmt::format("{}{}: {}", text.empty() ? "" : ", ", name, is_secret ? attribute : redactor.message(value));
  }
  return text;
}

/// For the header `Allow`. Empty if there is nothing at the path.
std::string methods_at(std::string_view path) {
  std::string methods;
  for (const Route& route : routes()) {
    if (route.path != path) continue;
    methods += fmt::format("{}{}{}", methods.empty() ? "" : ", ", route.method, route.method == "GET" ? ", HEAD" : "");
  }
  return methods;
}

void check_size(std::uint64_t size) {
  if (size > max_body.bytes)
    throw RequestError(413, fmt::format("the body of a request may be at most {}", to_text(max_body)));
}

/// Keeps the body of an authenticated request.
class BufferedBody final : public http::BodyReceiver {
 public:
  BufferedBody(std::shared_ptr<Call> call, std::function<void(const ReplyTo&)> then)
      : call_(std::move(call)), then_(std::move(then)) {}

  void write(std::string_view bytes) override {
    check_size(call_->body.size() + bytes.size());
    call_->body += bytes;
  }
  void finish(ReplyTo reply) override { then_(reply); }

 private:
  std::shared_ptr<Call> call_;
  std::function<void(const ReplyTo&)> then_;
};

/// Discards the body of a request whose response does not depend on it.
class DiscardedBody final : public http::BodyReceiver {
 public:
  explicit DiscardedBody(std::function<void(const ReplyTo&)> then) : then_(std::move(then)) {}

  void write(std::string_view bytes) override { check_size(size_ += bytes.size()); }
  void finish(ReplyTo reply) override { then_(reply); }

 private:
  std::function<void(const ReplyTo&)> then_;
  std::uint64_t size_ = 0;
};

std::unique_ptr<http::BodyReceiver> answered_with(Response response) {
  return std::make_unique<DiscardedBody>(
      [response = with_security_headers(std::move(response))](const ReplyTo& reply) { reply->send(response); });
}

}  // namespace

class Server::Parts {
 public:
  Parts(ListenAddress address, ApiContext context)
      : address_(std::move(address)),
        context_(std::move(context)),
        directory_(context_.data_directory),
        authenticator_(directory_, context_.deployment) {
    add_session_operations();
    for (const auto add : {add_flow_operations, add_engine_operations, add_system_operations, add_inspect_operations}) {
      add(operations_, context_);
    }
    if (operations_.size() != routes().size()) throw std::logic_error("the operations are not those of openapi.json");

    const http::Handler handler = [this](http::Request request) { return admit(std::move(request)); };
    const std::vector<http::ServerOptions> choices = address_.choices();
    for (auto options = choices.begin(); !server_; ++options) {
      try {
        server_.emplace(*options, handler);
      } catch (const Error&) {
        if (options + 1 == choices.end()) throw;
      }
    }
    url = address_.url(server_->port());
    if (address_.has_tls()) local_server_.emplace(address_.local_options(), handler);
    directory_.write(operate::ControlDirectory::address_file,
                     (local_server_ ? fmt::format("http://127.0.0.1:{}", local_server_->port()) : url) + "\n");
    address_lock_.emplace(directory_.path(operate::ControlDirectory::address_file))
        .wait_for(os::PathLock::Kind::exclusive);
  }

  std::string url;

 private:
  void add_session_operations() {
    const auto caller_json = [](const Caller& caller) {
      return Json::object({{"user", caller.principal.user}, {"role", operate::name_of(caller.role)}});
    };
    operations_["signIn"] = {Workload::sign_in, [=, this](const Call& call) {
                               const Caller caller = authenticator_.sign_in(call.request);
                               Json json = caller_json(caller);
                               json.add("token", authenticator_.open_session(caller));
                               json.add("expires_in_seconds", Authenticator::session_time.count());
                               context_.deployment.audit(caller.principal, {"sign-in"});
                               return json_response(json);
                             }};
    operations_["getSession"] = {Workload::memory,
                                 [=](const Call& call) { return json_response(caller_json(call.caller)); }};
    operations_["signOut"] = {Workload::memory, [this](const Call& call) {
                                authenticator_.close_session(call.caller);
                                return Response{204};
                              }};
    operations_["makeLink"] = {
        Workload::memory, [this](const Call& call) {
          return json_response(Json::object({{"url", url + "/#link=" + authenticator_.make_link(call.caller)},
                                             {"expires_in_seconds", Authenticator::link_time.count()}}));
        }};
  }

  /// On the server's thread, before the body is read.
  std::unique_ptr<http::BodyReceiver> admit(http::Request request) {
    check_size(request.length.value_or(0));
    try {
      address_.check(request);
      const std::string method = request.method == "HEAD" ? "GET" : request.method;
      for (const auto& [path, name, type] : page_files) {
        if (request.path != path) continue;
        if (method != "GET") throw RequestError::method_not_allowed("GET, HEAD");
        return answered_with({200, {{"Content-Type", std::string(type)}}, std::string(asset(name))});
      }
      const auto found = std::ranges::find_if(
          routes(), [&](const Route& it) { return it.path == request.path && it.method == method; });
      return admit(found != routes().end() ? &*found : nullptr, std::make_shared<Call>(Call{std::move(request)}));
    } catch (const RequestError&) {
      return answered_with(failure_response());
    } catch (const Error&) {
      return answered_with(Response::plain_text(500, "the users cannot be read: see `sluice user`"));
    }
  }

  std::unique_ptr<http::BodyReceiver> admit(const Route* route, const std::shared_ptr<Call>& call) {
    const http::Request& request = call->request;
    if (route == nullptr || route->role) {
      if (http::find_header(request.headers, "Authorization") == nullptr) {
        throw RequestError(
            401, "this needs a token, in the header 'Authorization: Bearer TOKEN'; `sluice open` signs a browser in");
      }
      const bool is_checked_later = route != nullptr && route->takes_password;
      const std::optional<Caller> caller = is_checked_later ? Caller{} : authenticator_.authenticate(request);
      if (!caller) {
        return std::make_unique<DiscardedBody>([this, call](const ReplyTo& reply) {
          reject(call, Response::plain_text(401, "the token is wrong, or its session has ended"), reply);
        });
      }
      call->caller = *caller;
    } else if (http::find_header(request.headers, "Authorization") != nullptr) {
      call->caller = authenticator_.authenticate(request).value_or(Caller{});
    }
    if (route == nullptr) {
      if (const std::string methods = methods_at(request.path); !methods.empty())
        throw RequestError::method_not_allowed(methods);
      throw RequestError(404, "there is no such operation: /api/openapi.json lists them");
    }
    if (route->role > call->caller.role)
      throw RequestError(403, fmt::format("this needs the role {}", operate::name_of(*route->role)));
    const auto dispatch = [this, route, call](const ReplyTo& reply) {
      const Workload workload = operations_.at(route->operation).workload;
      pools_.at(static_cast<std::size_t>(workload)).post([this, route, call, reply] { perform(*route, call, reply); });
    };
    if (route->takes_body) return std::make_unique<BufferedBody>(call, dispatch);
    return std::make_unique<DiscardedBody>(dispatch);
  }

  void perform(const Route& route, const std::shared_ptr<Call>& call, const ReplyTo& reply) {
    const Operation& operation = operations_.at(route.operation);
    Response response;
    try {
      call->query = Query::parse(call->request.query.value_or(""));
      route.check(call->query);
      response = operation.perform(*call);
    } catch (const std::exception&) {
      response = failure_response();
      if (!call->caller.sees_data() && response.status >= 500)
        response = Response::plain_text(response.status, "the engine cannot answer just now");
    }
    if (response.status == 401 || response.status == 429) return reject(call, std::move(response), reply);
    // An operation that failed half way may have changed something.
    if (operation.is_audited && (response.status < 400 || response.status == 500)) {
      const auto redactor = context_.deployment.running()->checked.flow->redactor;
      context_.deployment.audit(call->caller.principal, {route.operation, audited_text(call->query, *redactor)});
    }
    reply->send(with_security_headers(std::move(response)));
  }

  void reject(const std::shared_ptr<Call>& call, Response response, const ReplyTo& reply) {
    const auto due = std::chrono::steady_clock::now() + failure_delay;
    failures_.post([this, call, reply, due, response = with_security_headers(std::move(response))] {
      authenticator_.record_failure(call->request);
      std::this_thread::sleep_until(due);
      reply->send(response);
    });
  }

  const ListenAddress address_;
  const ApiContext context_;
  const operate::ControlDirectory directory_;
  Authenticator authenticator_;
  Operations operations_;
  const StatisticsResponder responder_{context_};

  // If a full pool drops a reply, the client gets 503. The threads end in the reverse of this order.
  WorkerPool failures_{1};
  std::array<WorkerPool, 6> pools_{WorkerPool(1), WorkerPool(2), WorkerPool(3),
                                   WorkerPool(2), WorkerPool(1), WorkerPool(4)};  ///< by Workload
  std::optional<http::Server> server_;
  std::optional<http::Server> local_server_;
  std::optional<os::PathLock> address_lock_;
};

Server::Server(ListenAddress address, ApiContext context)
    : parts_(std::make_unique<Parts>(std::move(address), std::move(context))) {}
Server::~Server() = default;

const std::string& Server::url() const { return parts_->url; }

}  // namespace sluice::api
