#include <algorithm>
#include <array>

#include <sluice/flows/base/text.hpp>
#include <sluice/flows/net/http/redirect.hpp>

namespace sluice::http {
namespace {

constexpr auto harmless_headers =
    std::to_array<std::string_view>({"Accept", "Accept-Encoding", "Accept-Language", "Content-Encoding", "Content-Type",
                                     "Date", "Range", "User-Agent"});

Url target_of(const Url& url, const ResponseHead& result) {
  try {
    return url.resolve(std::string(header_text(result.headers, "Location")));
  } catch (const CallError& error) {
    throw CallError(CallError::Kind::other,
                    fmt::format("the redirect from {} is not followed: {}", url.origin, error.what()));
  }
}

/// Only 303 says that a POST has had its effect, and that the result is to be fetched.
bool becomes_get(const ClientRequest& call, const ResponseHead& result) {
  return call.method == "POST" && result.status == 303;
}

}  // namespace

bool is_redirect(const ResponseHead& result) {
  constexpr std::array redirects{300, 301, 302, 303, 307, 308};
  return std::ranges::count(redirects, result.status) > 0 && !header_text(result.headers, "Location").empty();
}

std::string_view redirect_refusal(const ClientRequest& call, const Url& url, const ResponseHead& result) {
  if (call.method == "GET" || call.method == "HEAD" || becomes_get(call, result)) return {};
  // The other statuses often lead to a login page, which would answer 200 and take nothing.
  if (result.status < 307) return "only 307 and 308 ask for the same request at another URL";
  if (call.body && url.origin.starts_with("https:") && !target_of(url, result).origin.starts_with("https:")) {
    return "it would send the body without TLS";
  }
  return {};
}

Url follow_redirect(ClientRequest& call, const Url& url, const ResponseHead& result) {
  Url target = target_of(url, result);
  if (target.origin != url.origin) {
    // Any other header may hold a secret.
    std::erase_if(call.headers, [](const Header& header) {
      const auto is_named = [&](std::string_view name) { return equals_ignoring_case(header.name, name); };
      return std::ranges::none_of(harmless_headers, is_named);
    });
  }
  if (becomes_get(call, result)) {
    call.method = "GET";
    call.body.reset();
    for (const char* name : {"Content-Type", "Content-Encoding"}) remove_header(call.headers, name);
  }
  return target;
}

}  // namespace sluice::http
