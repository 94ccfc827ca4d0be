#pragma once

// The part of Coercion that converts scalars.

#include <optional>

#include <sluice/flows/records/coercion.hpp>

namespace sluice::records {

/// The kind of the values of a type that is not a choice.
Kind kind_of(TypeKind type);

/// These are for a value that is not null, and a type that is neither a container nor a choice.
std::optional<Value> to_scalar(const Type& type, const Value& value, const Coercion& coercion);
bool is_of_scalar(const Type& type, const Value& value);

}  // namespace sluice::records
