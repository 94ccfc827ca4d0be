#pragma once

// The fast path from JSON to records: the tokens of a small object become its values, with no tree between.

#include <set>
#include <span>
#include <string>

#include <sluice/flows/sdk/json.hpp>
#include <sluice/flows/sdk/record_values.hpp>

namespace sluice::json_module {

using FieldNames = std::set<std::string, std::less<>>;

/// The texts and names of the result are those of the tokens. With `selected`, it has only the members of those names.
records::Value view_tokens(const json::Token& object, const FieldNames* selected, records::Arena& arena);

/// Of two members with one name, the second takes the place of the first. Returns the members that remain.
std::span<records::Member> merge_repeated_names(std::span<records::Member> members);

}  // namespace sluice::json_module
