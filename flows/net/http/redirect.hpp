#pragma once

// Which redirects the client follows. It follows none that could make an undelivered request look successful.

#include <string_view>

#include <sluice/flows/net/http/client.hpp>

namespace sluice::http {

/// Whether the response names another URL to go on to.
bool is_redirect(const ResponseHead& result);

/// Why the call must not follow this redirect from `url`. Empty if it may. Throws CallError if the target is no URL.
std::string_view redirect_refusal(const ClientRequest& call, const Url& url, const ResponseHead& result);

/// Turns the call into the one for the redirect's target, and returns that.
Url follow_redirect(ClientRequest& call, const Url& url, const ResponseHead& result);

}  // namespace sluice::http
