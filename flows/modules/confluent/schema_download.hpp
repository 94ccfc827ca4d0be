#pragma once

// Gets one schema from a registry, with the schemas of other subjects that it refers to.

#include <sluice/flows/modules/confluent/registry_client.hpp>
#include <sluice/flows/sdk/records/schema_reference.hpp>

namespace sluice::confluent_module {

/// The result knows its id, subject and version: see records::reference_of(). It is null if the registry has no such
/// schema. A schema that is no record becomes the field `value` of one. Throws Error if the schema is not valid Avro,
/// and otherwise as RegistryClient::get() does.
records::SchemaPtr download_schema(RegistryClient& client, const records::SchemaReference& wanted);

}  // namespace sluice::confluent_module
