#pragma once

// The formats that have a streaming library. A packer takes a level from 0 to 9. An unpacker reads one stream, and
// leaves what follows it in the input.

#include <memory>

#include <sluice/flows/codecs/codec.hpp>

namespace sluice {

std::unique_ptr<Codec> gzip_packer(int level);
std::unique_ptr<Codec> gzip_unpacker();
std::unique_ptr<Codec> zlib_packer(int level);
std::unique_ptr<Codec> zlib_unpacker();
/// With no header or checksum, as in ZIP and Avro files.
std::unique_ptr<Codec> raw_deflate_packer(int level);
std::unique_ptr<Codec> bzip2_packer(int level);
std::unique_ptr<Codec> bzip2_unpacker();
std::unique_ptr<Codec> xz_packer(int level);
std::unique_ptr<Codec> xz_unpacker();
std::unique_ptr<Codec> lzma_packer(int level);
std::unique_ptr<Codec> lzma_unpacker();
std::unique_ptr<Codec> lz4_packer(int level);
std::unique_ptr<Codec> lz4_unpacker();
std::unique_ptr<Codec> zstd_packer(int level);
std::unique_ptr<Codec> zstd_unpacker();
std::unique_ptr<Codec> brotli_packer(int level);
std::unique_ptr<Codec> brotli_unpacker();

}  // namespace sluice
