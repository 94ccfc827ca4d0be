#pragma once

// The patterns that every Grok expression may name.

#include <string_view>

namespace sluice::standard_module {

/// In the syntax of a pattern file.
extern const std::string_view default_grok_patterns;

}  // namespace sluice::standard_module
