#pragma once

// The character set of a flowfile's content, and the property that chooses it.

#include <string_view>

#include <sluice/flows/codecs/content_charset.hpp>
#include <sluice/flows/sdk/setup.hpp>

namespace sluice {

inline constexpr auto character_set_property = "Character Set";

/// The property that most text processors have.
PropertySpec character_set_spec();

/// Reads a property that names a character set, and refuses it if there is no such set.
codecs::ContentCharset read_charset(Setup& setup, std::string_view property = character_set_property);

}  // namespace sluice
