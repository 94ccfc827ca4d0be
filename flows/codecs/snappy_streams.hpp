#pragma once

// Codecs for Snappy. Its library compresses only single blocks, and there are three formats that make a stream of them.

#include <memory>

#include <sluice/flows/codecs/codec.hpp>

namespace sluice::codecs {

/// The format of Java's Snappy library. The decompressor also reads one bare block.
std::unique_ptr<Codec> snappy_java_compressor(int level);
std::unique_ptr<Codec> snappy_java_decompressor();

std::unique_ptr<Codec> snappy_hadoop_compressor(int level);

/// Snappy's own framing format, with checksums.
std::unique_ptr<Codec> snappy_framed_compressor(int level);
std::unique_ptr<Codec> snappy_framed_decompressor();

}  // namespace sluice::codecs
