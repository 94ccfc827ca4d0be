#pragma once

// Conversions between JSON values and records.

#include <sluice/flows/records/json_values.hpp>
