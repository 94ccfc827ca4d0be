#pragma once

// Error, Outage and Stopped, which a processor throws, and SLUICE_ASSERT for its own invariants.

#include <sluice/flows/base/assert.hpp>
#include <sluice/flows/base/error.hpp>
