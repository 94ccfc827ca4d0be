#pragma once

// Edits a flow file's text in place, so that a change made in the web UI keeps the author's comments and layout.

#include <string>

#include <sluice/config/json/json.hpp>

namespace sluice::config_json {

/// Applies a JSON Patch (RFC 6902) of `add`, `replace` and `remove` to the text of a relaxed JSON document. Only the
/// bytes of the values that it names change: comments, order and layout stay, and what is added is laid out like its
/// neighbours. An `add` to a list appends, with the index `-`. Throws Error.
std::string apply_json_patch(std::string text, const Json& patch);

/// The token of a JSON Pointer for a key.
std::string pointer_token(std::string_view key);

}  // namespace sluice::config_json
