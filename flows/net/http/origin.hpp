#pragma once

// Telling a request that another site's page has made a browser send.

#include <string>
#include <string_view>

#include <sluice/flows/net/http/server.hpp>

namespace sluice::http {

/// Whether `origin` is the server itself, as the request's `Host` names it.
bool is_own_origin(std::string_view origin, const Request& request);

}  // namespace sluice::http
