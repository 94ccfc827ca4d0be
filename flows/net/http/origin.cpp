#include <sluice/flows/base/text.hpp>
#include <sluice/flows/net/http/origin.hpp>

namespace sluice::http {

bool is_own_origin(std::string_view origin, const Request& request) {
  const auto has_scheme = [&](std::string_view scheme) {
    return equals_ignoring_case(origin, fmt::format("{}://{}", scheme, header_text(request.headers, "Host")));
  };
  // A proxy in front may speak TLS for a server that does not.
  return has_scheme("https") || (!request.peer->is_secure && has_scheme("http"));
}

}  // namespace sluice::http
