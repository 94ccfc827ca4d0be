#include <algorithm>
#include <chrono>
#include <optional>

#include <sluice/flows/modules/kafka/service/token_endpoint.hpp>
#include <sluice/flows/sdk/base64.hpp>
#include <sluice/flows/sdk/http.hpp>
#include <sluice/flows/sdk/json.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::kafka_module {
namespace {

constexpr ByteSize max_answer_size = mebibytes(1);

/// For an answer that does not say how long its token lasts.
constexpr std::int64_t default_lifetime_seconds = 300;
constexpr std::int64_t max_lifetime_seconds = 86'400;

std::string form_encoded(std::string_view text) {
  std::string encoded;
  for (const unsigned char byte : text) {
    const bool is_plain = (byte >= '0' && byte <= '9') || ((byte | 0x20U) >= 'a' && (byte | 0x20U) <= 'z');
    encoded += is_plain ? std::string(1, static_cast<char>(byte)) : fmt::format("%{:02X}", byte);
  }
  return encoded;
}

struct Answer {
  int status = 0;
  std::string body;
};

Answer post(const TokenEndpoint& endpoint, net::TlsSettings tls, const std::stop_token& stop) {
  std::string form = "grant_type=client_credentials";
  if (!endpoint.scope.empty()) form += "&scope=" + form_encoded(endpoint.scope);
  const auto open = [&]() -> http::Pull {
    return [rest = std::string_view(form)](std::span<char> buffer) mutable {
      const std::size_t size = rest.copy(buffer.data(), buffer.size());
      rest.remove_prefix(size);
      return size;
    };
  };
  const std::string login = codecs::encode_base64(endpoint.client_id + ':' + endpoint.client_secret);

  Answer answer;
  const auto read = [&](const http::ResponseHead& /*head*/, std::string_view piece) {
    if (answer.body.size() + piece.size() > max_answer_size.bytes) throw Error("the answer is larger than 1 MB");
    answer.body += piece;
    return true;
  };
  const http::Client client({.follows_redirects = false, .tls = std::move(tls)});
  http::ClientRequest request{.method = "POST",
                              .url = endpoint.url,
                              .headers = {{"Authorization", "Basic " + login},
                                          {"Content-Type", "application/x-www-form-urlencoded"},
                                          {"Accept", "application/json"}},
                              .body = http::RequestBody{open, form.size()}};
  answer.status = client.call(std::move(request), read, stop).status;
  return answer;
}

/// Null if it is not JSON, since a parser's error would quote it.
json::Value parsed(const std::string& body) {
  try {
    return json::parse(std::string_view(body));
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

BearerToken TokenEndpoint::fetch(const net::TlsSettings& tls, const std::stop_token& stop) const {
  Answer answer;
  try {
    answer = post(*this, {}, stop);
  } catch (const http::CallError& error) {
    if (error.kind() != http::CallError::Kind::tls || tls.authorities.empty()) throw;
    answer = post(*this, tls, stop);
  }
  const std::string origin = http::Url(url).origin;
  if (answer.status != 200)
    throw Error("{} answered {}; check the client's id, secret and scope", origin, answer.status);

  const json::Value document = parsed(answer.body);
  const json::Value* token = document.find("access_token");
  if (token == nullptr || !token->is_string()) throw Error("the answer of {} has no access_token", origin);
  const json::Value* lifetime = document.find("expires_in");
  const std::int64_t seconds =
      parse_integer(lifetime != nullptr ? lifetime->text() : "").value_or(default_lifetime_seconds);
  const auto expiry = std::chrono::system_clock::now() +
                      std::chrono::seconds(std::clamp<std::int64_t>(seconds, 1, max_lifetime_seconds));
  return {std::string(token->text()), epoch_millis(expiry), extensions};
}

}  // namespace sluice::kafka_module
