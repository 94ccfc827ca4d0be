#pragma once

// The schemas and values of records, for code that needs none of the rest of records.hpp and should compile quickly.

#include <sluice/flows/records/schema.hpp>
#include <sluice/flows/records/value.hpp>
