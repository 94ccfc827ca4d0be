#pragma once

// Makes an inferred schema acceptable to other Avro implementations, before it is embedded in a container file.

#include <string>
#include <string_view>

namespace sluice::formats::avro {

/// Takes and returns a schema's JSON. A field whose name Avro forbids is renamed, and keeps the old name as an alias.
/// In a union with two options that Avro cannot tell apart, such as an int and a date, a string replaces the scalar
/// options.
std::string portable_schema(std::string_view text);

}  // namespace sluice::formats::avro
