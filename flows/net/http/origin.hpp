#pragma once

// Telling a request that another site's page has made a browser send.

#include <string>
#include <string_view>

#include <sluice/flows/net/http/server.hpp>

namespace sluice::http {

/// Of `host:port`, `[::1]:port` or the same without the port.
std::string host_in(std::string_view authority);

/// Whether the name or address stands for this machine alone.
bool is_loopback(const std::string& host);

/// Whether `origin` is the server itself, as the request's `Host` names it.
bool is_own_origin(std::string_view origin, const Request& request);

}  // namespace sluice::http
