#pragma once

// Parsing and printing text: trimming, numbers, character sets, quoting for messages, sizes and durations with units,
// Java's rules for characters, and buffers that need no allocation.

#include <sluice/flows/base/java_text.hpp>
#include <sluice/flows/base/pooled.hpp>
#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/base/units.hpp>
#include <sluice/flows/expression/characters.hpp>
