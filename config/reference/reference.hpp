#pragma once

// Generates documentation from the specs: the output of `sluice describe`, the reference page and the JSON Schema.

#include <map>
#include <string>

#include <sluice/config/json/json.hpp>
#include <sluice/flows/sdk/catalog.hpp>

namespace sluice::reference {

/// One type's manual, for a terminal.
std::string manual_text(const Spec& spec);

/// `full_name` is from Catalog::full_name_of().
Json manual_json(const Spec& spec, const std::string& full_name = {});

/// The manuals of all types as one Markdown page.
std::string reference_page(const Catalog& catalog);

/// The pages in docs/reference, by their paths there: one for each module that is available, and their index.
std::map<std::string, std::string> reference_pages(const Catalog& catalog);

/// The JSON Schema (draft 7) of flow files. It accepts every valid flow, and knows less than `sluice validate`.
Json flow_schema(const Catalog& catalog);

}  // namespace sluice::reference
