#pragma once

// Avro stores a decimal without its point, in two's complement, with the high byte first.

#include <string>
#include <string_view>

#include <sluice/flows/records/schema.hpp>

namespace sluice::records {

/// Decodes a decimal, with all the digits of the type's scale. Throws CoercionError if it is far longer than the type's
/// precision.
std::string avro_decimal_text(std::string_view bytes, const Type& type);

/// Encodes a number that fits the type. Throws CoercionError if the type is stored in a `fixed` that is too short for
/// it.
std::string avro_decimal_bytes(std::string_view number, const Type& type);

}  // namespace sluice::records
