#pragma once

// Makes an Avro schema that uses the named types of other schemas stand alone, as a container file's header and the
// attribute `avro.schema` need it to.

#include <span>

#include <sluice/flows/sdk/json.hpp>

namespace sluice::confluent_module {

/// Replaces the first use of each name that `others` define, at any depth, by its definition. All are in Avro's JSON.
/// What is not valid there is left for the schema's parser to refuse. Throws Error if the result nests too deeply.
json::Value with_types_inlined(json::Value schema, std::span<const json::Value> others);

}  // namespace sluice::confluent_module
