#pragma once

// Encodes a value as bytes, for a key in a hash table or sorted map. The bytes are never stored on disk.

#include <string>
#include <string_view>

#include <sluice/flows/records/value.hpp>

namespace sluice::records {

/// Appends a lossless encoding of the value. Two strings, or two temporal values of one kind, sort as their encodings
/// do.
void pack(const Value& value, std::string& out);

/// `bytes` come from pack(). The value points into them and into the arena.
Value unpack(std::string_view bytes, Arena& arena);

}  // namespace sluice::records
