#pragma once

// Passing UTF-8 text to ICU.
//
// Needs libicu-dev.

#include <sluice/flows/base/icu.hpp>
