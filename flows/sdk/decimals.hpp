#pragma once

// Exact decimal numbers, for code that needs none of the rest of records.hpp.

#include <sluice/flows/records/decimal_number.hpp>
