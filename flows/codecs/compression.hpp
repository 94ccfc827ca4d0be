#pragma once

// Codecs for the compression formats that have a streaming library. A compressor takes a level from 0 to 9. A
// decompressor reads one stream, and leaves what follows it in the input.

#include <memory>

#include <sluice/flows/codecs/codec.hpp>

namespace sluice::codecs {

std::unique_ptr<Codec> gzip_compressor(int level);
std::unique_ptr<Codec> gzip_decompressor();
std::unique_ptr<Codec> zlib_compressor(int level);
std::unique_ptr<Codec> zlib_decompressor();
/// With no header or checksum, as in ZIP and Avro files.
std::unique_ptr<Codec> raw_deflate_compressor(int level);
std::unique_ptr<Codec> raw_deflate_decompressor();
std::unique_ptr<Codec> bzip2_compressor(int level);
std::unique_ptr<Codec> bzip2_decompressor();
std::unique_ptr<Codec> xz_compressor(int level);
std::unique_ptr<Codec> xz_decompressor();
std::unique_ptr<Codec> lzma_compressor(int level);
std::unique_ptr<Codec> lzma_decompressor();
std::unique_ptr<Codec> lz4_compressor(int level);
std::unique_ptr<Codec> lz4_decompressor();
std::unique_ptr<Codec> zstd_compressor(int level);
std::unique_ptr<Codec> zstd_decompressor();
std::unique_ptr<Codec> brotli_compressor(int level);
std::unique_ptr<Codec> brotli_decompressor();

}  // namespace sluice::codecs
