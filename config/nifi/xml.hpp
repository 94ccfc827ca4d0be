#pragma once

// Reads NiFi's XML files (templates and flow.xml) into the same tree as its JSON files, so that one reader serves both.

#include <string_view>

#include <sluice/config/json/json.hpp>

namespace sluice::nifi {

bool looks_like_xml(std::string_view bytes);

/// The document as an object with one member. Each element is an object whose members are its attributes and children,
/// under keys that may repeat, or a string if it has none. Refuses a document type declaration, so there is never an
/// entity to resolve. Has the limits of parse_json(), and throws JsonError.
Json parse_xml(std::string_view bytes);

}  // namespace sluice::nifi
