#pragma once

// Detects cross-site requests: those that a browser sends because another site's page has told it to.

#include <string>
#include <string_view>

#include <sluice/flows/net/http/server.hpp>

namespace sluice::http {

/// Whether `origin` is the server itself, as the request's `Host` names it.
bool is_own_origin(std::string_view origin, const Request& request);

}  // namespace sluice::http
