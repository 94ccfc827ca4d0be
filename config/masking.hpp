#pragma once

// A flow's document as others may see it.

#include <string>

#include <sluice/config/json.hpp>
#include <sluice/flows/catalog.hpp>

namespace sluice {

inline constexpr std::string_view secret_mask = "********";

/// With `secret_mask` for each value that is or may be a secret: those of secret properties, of headers and
/// environment variables, of parameters that are secret, unused or used by those, and what precedes the @ in a URL.
/// `earlier` is a document that this one was edited from, whose secrets stay hidden wherever they are now.
Json masked(const Json& document, const Catalog& catalog, const Json* earlier = nullptr);

/// A line for each value that differs, such as `- /processors/a/tasks: 1` and `+ /processors/a/tasks: 2`, masked.
std::string masked_difference(const Json& before, const Json& after, const Catalog& catalog);

}  // namespace sluice
