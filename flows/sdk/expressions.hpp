#pragma once

// Compiled expressions of NiFi's Expression Language, and a cache for what is compiled from their results.

#include <sluice/flows/base/compile_cache.hpp>
#include <sluice/flows/expression/expression.hpp>
