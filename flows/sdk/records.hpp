#pragma once

// Records: schemas, values and their conversions, RecordPath, the services that read and write records, and the base
// class of record processors.

#include <sluice/flows/records/cell_syntax.hpp>
#include <sluice/flows/records/coercion.hpp>
#include <sluice/flows/records/decimal_number.hpp>
#include <sluice/flows/records/inference.hpp>
#include <sluice/flows/records/path/packing.hpp>
#include <sluice/flows/records/path/record_path.hpp>
#include <sluice/flows/records/scalar_coercion.hpp>
#include <sluice/flows/records/schema.hpp>
#include <sluice/flows/records/value.hpp>
#include <sluice/flows/records/value_formats.hpp>
#include <sluice/flows/sdk/records/lookup_service.hpp>
#include <sluice/flows/sdk/records/record_path_property.hpp>
#include <sluice/flows/sdk/records/record_processor.hpp>
#include <sluice/flows/sdk/records/record_reader.hpp>
#include <sluice/flows/sdk/records/record_transformer.hpp>
#include <sluice/flows/sdk/records/record_writer.hpp>
#include <sluice/flows/sdk/records/reshaping_task.hpp>
