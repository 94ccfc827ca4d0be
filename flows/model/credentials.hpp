#pragma once

// How a credential is recognized when the flow does not declare it: by its usual names, and by its usual places in a
// text.

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace sluice {

/// What is shown in place of a secret.
inline constexpr std::string_view secret_mask = "********";

/// Whether it is a usual name for an attribute, header or field that holds a credential, such as `access_token`,
/// `db.password` or `http.headers.Api-Key`.
bool is_credential_name(std::string_view name);

/// The same for a parameter of a URL's query, where names such as `key` and `sig` count too.
bool is_credential_in_query(std::string_view name);

/// `Api-Key` for the attribute `http.headers.Api-Key`, and likewise for a request's parameters. Empty for others.
std::string_view request_field_of(std::string_view attribute);

/// `abc` for `Bearer abc` or `Basic abc`. Empty for any other text.
std::string_view token_after_scheme(std::string_view value);

/// The same, but only if what follows looks like a token, and not as in `Basic training` or `Bearer realm="api"`.
std::string_view token_in_authorization(std::string_view value);

/// False for an empty value and for a flag, such as that of the header `Access-Control-Allow-Credentials`.
bool can_be_secret(std::string_view value);

/// Views into one text.
using TextParts = std::vector<std::string_view>;

/// The passwords in URLs, the credentials in their queries, and each value in `name=value`, `"name": "value"`,
/// `Name: value` or `<name>value</name>` whose name `is_secret`. With `is_query` the whole text is a query.
TextParts find_credentials(std::string_view text, const std::function<bool(std::string_view)>& is_secret,
                           bool is_query = false);

/// The same with is_credential_name() for `is_secret`, and quicker.
TextParts find_usual_credentials(std::string_view text, bool is_query);

/// A quick test for many values at once, which lie end to end in `texts`. It returns the first offset from `start` on
/// of a byte that may belong to a credential, or else the size. In a value without such a byte, find_credentials() and
/// token_in_authorization() find nothing.
std::size_t find_possible_credential(std::string_view texts, std::size_t start);

/// With `secret_mask` for each of its parts, which may overlap.
std::string with_masks(std::string_view text, TextParts parts);

}  // namespace sluice
