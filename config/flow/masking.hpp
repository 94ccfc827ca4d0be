#pragma once

// Replaces the secrets in a flow's JSON by a mask, before the API or the audit log shows it.

#include <string>

#include <sluice/config/json/json.hpp>
#include <sluice/flows/model/credentials.hpp>
#include <sluice/flows/sdk/catalog.hpp>

namespace sluice::config {

/// With `secret_mask` for each value that is or may be a secret: those of secret properties, of headers, environment
/// variables and secret attributes, and of parameters that are secret, unused or used by those. The same for what
/// precedes the @ in a URL, the keys in its query, and the secret fields of a request's body.
/// `earlier` is a document that this one was edited from, whose secrets stay hidden wherever they are now.
Json mask_secrets(const Json& document, const Catalog& catalog, const Json* earlier = nullptr);

/// Whether the text has a mask in a place where masked() puts one.
bool has_mask(std::string_view text);

/// A line for each value that differs, such as `- /processors/a/tasks: 1` and `+ /processors/a/tasks: 2`, masked.
std::string masked_difference(const Json& before, const Json& after, const Catalog& catalog);

}  // namespace sluice::config
