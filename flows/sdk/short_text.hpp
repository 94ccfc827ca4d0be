#pragma once

// Comparing, copying and appending texts of a few bytes, for loops that run for each field of a record.

#include <sluice/flows/base/byte_buffer.hpp>
#include <sluice/flows/base/short_text.hpp>
