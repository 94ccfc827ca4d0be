#pragma once

// Cryptographic hashes, for processors and services.

#include <sluice/flows/codecs/digest.hpp>
