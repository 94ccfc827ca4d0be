#pragma once

// Avro: container files, schemas, and the binary encoding of records.

#include <sluice/flows/formats/avro/container.hpp>
#include <sluice/flows/formats/avro/decoder.hpp>
#include <sluice/flows/formats/avro/encoder.hpp>
#include <sluice/flows/formats/avro/input.hpp>
#include <sluice/flows/formats/avro/layout.hpp>
#include <sluice/flows/formats/avro/portable_schema.hpp>
#include <sluice/flows/records/avro_decimal.hpp>
#include <sluice/flows/records/avro_resolution.hpp>
