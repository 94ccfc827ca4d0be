#include <algorithm>
#include <cctype>

#include <sluice/flows/modules/confluent/registry_client.hpp>

namespace sluice::confluent_module {
namespace {

using Clock = std::chrono::steady_clock;

constexpr ByteSize max_answer_size = mebibytes(16);
constexpr auto avoidance = std::chrono::minutes(1);

std::optional<json::Value> json_in(std::string_view body) {
  try {
    return json::parse(body);
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// Whether the answer is about what was asked for. A 404 without one of the registry's own codes, such as 40403, may
/// come from a proxy or a wrong URL, and must not fail every message.
bool says_unknown(int status, const std::optional<json::Value>& body, std::string_view path) {
  // Servers refuse some escapes in a path, such as that of a slash.
  if (status == 400 && path.find('%') != std::string_view::npos) return true;
  const json::Value* const code = body ? body->find("error_code") : nullptr;
  return (status == 404 || status == 422) && code != nullptr && code->to_integer().value_or(0) / 100 == status;
}

std::string_view advice_for(int status) {
  if (status == 401 || status == 403) return ": check the user, the password and what they are allowed to read";
  return status < 500 && status != 429 ? ": check that the URL is that of the registry" : "";
}

}  // namespace

std::string path_segment(std::string_view text) {
  std::string segment;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if ((byte < 0x80 && std::isalnum(byte) != 0) || std::string_view("-._~").find(c) != std::string_view::npos) {
      segment += c;
    } else {
      segment += fmt::format("%{:02X}", byte);
    }
  }
  return segment;
}

RegistryClient::RegistryClient(RegistrySettings settings, std::stop_token stop)
    : settings_(std::move(settings)), stop_(std::move(stop)) {
  for (const http::Url& url : settings_.urls) servers_.push_back({url, {}});
}

std::optional<json::Value> RegistryClient::get(const std::string& path) { return ask_servers(path, false); }

std::optional<json::Value> RegistryClient::get_if_offered(const std::string& path) { return ask_servers(path, true); }

std::optional<json::Value> RegistryClient::ask_servers(const std::string& path, bool is_optional) {
  const Clock::time_point start = Clock::now();
  std::vector<Server*> order;
  order.reserve(servers_.size());
  for (Server& server : servers_) order.push_back(&server);
  std::ranges::stable_partition(order, [&](const Server* server) { return server->avoided_until <= start; });

  bool is_unknown = false;
  std::string failures;
  for (Server* server : order) {
    if (is_unknown && server->avoided_until > start) break;
    try {
      std::optional<json::Value> answer = ask(*server, path, is_optional);
      server->avoided_until = {};
      if (answer) return answer;
      is_unknown = true;
    } catch (const Outage& outage) {
      server->avoided_until = Clock::now() + avoidance;
      failures += fmt::format("{}the schema registry at {} {}", failures.empty() ? "" : "; ", server->url.origin,
                              outage.what());
    }
  }
  if (!is_unknown) throw Outage(failures);
  return std::nullopt;
}

/// The message of an Outage continues a sentence about the server.
std::optional<json::Value> RegistryClient::ask(const Server& server, const std::string& path, bool is_optional) {
  const Duration timeout = settings_.client.read_timeout;
  const Clock::time_point start = Clock::now();
  std::string body;
  const auto collect = [&](const http::ResponseHead& /*head*/, std::string_view bytes) {
    if (body.append(bytes).size() > max_answer_size.bytes)
      throw Error("its answer exceeds {}", to_text(max_answer_size));
    if (Clock::now() - start > timeout) throw Error("its answer takes more than {}", to_text(timeout));
    return true;
  };
  std::string url = server.url.text;
  while (url.ends_with('/')) url.pop_back();
  int status = 0;
  try {
    status = client().call({.url = url + path, .headers = settings_.headers}, collect, stop_).status;
  } catch (const Error& error) {
    throw Outage("cannot be used: {}", error.what());
  }

  std::optional<json::Value> answer = json_in(body);
  if (status == 200 && answer) return answer;
  if (says_unknown(status, answer, path) || (is_optional && status / 100 == 4 && status != 429)) return std::nullopt;
  throw Outage("answered {}{}{}", status, status == 200 ? " with no JSON" : "", advice_for(status));
}

const http::Client& RegistryClient::client() {
  if (!client_) {
    if (settings_.tls) settings_.client.tls = settings_.tls->load();
    client_ = std::make_unique<http::Client>(settings_.client);
  }
  return *client_;
}

}  // namespace sluice::confluent_module
