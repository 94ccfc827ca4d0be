#include <arpa/inet.h>
#include <netinet/in.h>

#include <sluice/flows/base/text.hpp>
#include <sluice/flows/net/http/origin.hpp>

namespace sluice::http {

std::string host_in(std::string_view authority) {
  return std::string(authority.starts_with('[') ? authority.substr(1, authority.find(']') - 1)
                                                : authority.substr(0, authority.rfind(':')));
}

bool is_loopback(const std::string& host) {
  in_addr address{};
  return equals_ignoring_case(host, "localhost") || host == "::1" ||
         (inet_pton(AF_INET, host.c_str(), &address) == 1 && ntohl(address.s_addr) >> 24U == IN_LOOPBACKNET);
}

bool is_own_origin(std::string_view origin, const Request& request) {
  const auto has_scheme = [&](std::string_view scheme) {
    return equals_ignoring_case(origin, fmt::format("{}://{}", scheme, header_text(request.headers, "Host")));
  };
  // A proxy in front may speak TLS for a server that does not.
  return has_scheme("https") || (!request.peer->is_secure && has_scheme("http"));
}

}  // namespace sluice::http
