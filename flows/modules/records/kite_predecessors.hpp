#pragma once

// For the importer: the processors of NiFi 1's Kite bundle, which inferred Avro schemas and converted to Avro.

#include <vector>

#include <sluice/flows/sdk/nifi_mapping.hpp>

namespace sluice::records_module {

/// ConvertCSVToAvro and ConvertJSONToAvro. They set aside records that did not fit, so each becomes a ValidateRecord.
std::vector<NifiPredecessor> avro_converter_predecessors();

/// InferAvroSchema, which becomes an ExtractRecordSchema.
NifiPredecessor infer_avro_schema_predecessor();

}  // namespace sluice::records_module
