#pragma once

// Encoder and Decoder, for the bytes that a processor keeps in its state, and uuids and digests for its keys.

#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/base/uuid.hpp>
