#pragma once

// The attributes that HandleHttpRequest writes for a request.

#include <string>

#include <sluice/flows/sdk/flowfiles.hpp>
#include <sluice/flows/sdk/http.hpp>

namespace sluice::http_module {

/// The attributes `http.*` and `mime.type` for a request. `charset` is that of its escapes, unless it names one itself.
/// `parameters` are those to look for in the query and in a form that is encoded like one. Throws Error.
AttributeMap request_attributes(const http::Request& request, const Content& body, std::uint16_t port,
                                const std::string& charset, const NameSet& parameters);

/// Decoded, and with `.` and `..` resolved, so that a pattern cannot be got round. Throws RequestError if it leads
/// above
/// `/`.
std::string resolved_path(const http::Request& request);

}  // namespace sluice::http_module
