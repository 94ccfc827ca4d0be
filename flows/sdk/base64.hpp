#pragma once

// Base64 for a value that is in memory. codecs.hpp has it for content.

#include <sluice/flows/codecs/base64.hpp>
