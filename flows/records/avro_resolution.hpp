#pragma once

// Avro's schema resolution: the rules for reading data with another schema than the one that it was written with, where
// they differ from the Coercion that all formats share. Also Avro's encoding of defaults and of temporal values.

#include <cstdint>
#include <optional>

#include <sluice/flows/records/schema.hpp>

namespace sluice::json {
class Value;
}

namespace sluice::records {

/// The date, time or timestamp that Avro stores as this count of its type's units. Throws CoercionError.
Value avro_temporal(const Type& type, std::int64_t count);

/// A field's default as a value of its type: Avro spells bytes and decimals as text, and temporal values as counts. One
/// that is not of the type stays as it is. Throws Error.
Value avro_default_value(const Type& type, const json::Value& stated, Arena& arena);

/// The days, or the units of its type, that a temporal value was stored as. Nothing unless the value is a temporal
/// value from Avro.
std::optional<std::int64_t> avro_stored_count(const Value& value);

/// Changes a decoded record in place, so that a Coercion to the reader's schema gives what Avro would: a logical type
/// and the number under it are the same, and an unknown symbol is its enum's default. If `requires_values`, it throws
/// CoercionError for a null that a type does not allow, and for a missing field that allows no null and has no default.
void resolve_avro(const Schema& reader_schema, const Value& object, bool requires_values, Arena& arena);

}  // namespace sluice::records
