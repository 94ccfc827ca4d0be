#pragma once

// Streaming compression, and Base64, Base32 and hexadecimal. codec_job.hpp runs a codec over a flowfile's content.

#include <sluice/flows/codecs/codec.hpp>
#include <sluice/flows/codecs/compression.hpp>
#include <sluice/flows/codecs/radix_codecs.hpp>
#include <sluice/flows/codecs/snappy_streams.hpp>
