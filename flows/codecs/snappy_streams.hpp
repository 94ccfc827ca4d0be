#pragma once

// Snappy's library packs only single blocks. These are the three ways in which streams are made of them.

#include <memory>

#include <sluice/flows/codecs/codec.hpp>

namespace sluice::codecs {

/// That of Java's Snappy library. The unpacker also reads one bare block.
std::unique_ptr<Codec> snappy_java_compressor(int level);
std::unique_ptr<Codec> snappy_java_decompressor();

std::unique_ptr<Codec> snappy_hadoop_compressor(int level);

/// Snappy's own framing format, with checksums.
std::unique_ptr<Codec> snappy_framed_compressor(int level);
std::unique_ptr<Codec> snappy_framed_decompressor();

}  // namespace sluice::codecs
