#pragma once

// Converts between the values of records and JSON trees.

#include <sluice/flows/json/json_writer.hpp>
#include <sluice/flows/json/value.hpp>
#include <sluice/flows/records/value_formats.hpp>

namespace sluice::records {

/// A copy that is stored entirely in the arena.
Value from_json(const json::Value& value, Arena& arena);

/// The same, but its texts and names point into the tree.
Value view_json(const json::Value& value, Arena& arena);

/// A temporal value with no pattern becomes a number, and bytes an array of numbers from -128 to 127.
json::Value to_json(const Value& value, const ValueFormats& formats);

/// Writes what to_json() gives, without a tree.
void write_json(const Value& value, const ValueFormats& formats, json::JsonWriter& writer);

}  // namespace sluice::records
