#pragma once

// Splits the body of a post to ListenHTTP into flowfiles.

#include <vector>

#include <sluice/flows/modules/http/form_parts.hpp>

namespace sluice::http_module {

/// The flowfiles in one post: the parts of a form, those in a package, or else the body as it is. Throws Error.
std::vector<Part> posted_parts(const http::Request& request, const Content& body);

}  // namespace sluice::http_module
