#pragma once

// The values of records alone, for code that needs none of the rest of records.hpp and should compile quickly.

#include <sluice/flows/records/value.hpp>
