#pragma once

// Encodes records as Avro's binary datums.

#include <string>

#include <sluice/flows/formats/avro/layout.hpp>
#include <sluice/flows/records/coercion.hpp>

namespace sluice::formats::avro {

/// Appends an object as one datum, and converts on the way what is not of its type. Throws CoercionError, and then
/// leaves `out` as it was.
void put_datum(const Layout& layout, const records::Value& object, const records::Coercion& coercion, std::string& out);

}  // namespace sluice::formats::avro
