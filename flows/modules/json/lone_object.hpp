#pragma once

// The fast path for content that is one small JSON object: its tokens become a record's values, with no tree between.

#include <cstdint>
#include <optional>

#include <sluice/flows/sdk/flowfiles.hpp>
#include <sluice/flows/sdk/record_values.hpp>

namespace sluice::json_module {

inline constexpr std::uint64_t max_lone_object_bytes = kibibytes(16).bytes;

/// The result is stored entirely in the arena. Returns nothing for any content that is not plainly such an object,
/// valid or not. json::Reader must then read it.
std::optional<records::Value> read_lone_object(const Content& content, ByteSize max_string, records::Arena& arena);

}  // namespace sluice::json_module
