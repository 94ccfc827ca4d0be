#pragma once

// The fast path from JSON to records: the tokens of a small object become its values, with no tree between.

#include <optional>
#include <set>
#include <string>

#include <sluice/flows/sdk/json.hpp>
#include <sluice/flows/sdk/record_values.hpp>

namespace sluice::json_module {

using FieldNames = std::set<std::string, std::less<>>;

/// The texts and names of the result are those of the tokens. With `selected`, it has only the members of those names.
/// Returns nothing if an object has a name twice.
std::optional<records::Value> view_tokens(const json::Token& object, const FieldNames* selected, records::Arena& arena);

}  // namespace sluice::json_module
