#include <algorithm>
#include <array>

#include <snappy.h>
#include <zlib.h>

#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/codecs/compression.hpp>
#include <sluice/flows/formats/avro/block_codec.hpp>

namespace sluice::formats::avro {
namespace {

constexpr std::size_t checksum_bytes = 4;

void admit(std::size_t bytes) {
  if (bytes > max_block_size.bytes) throw Error("a block expands to more than {}", to_text(max_block_size));
}

std::string copy(std::string_view block) { return std::string(block); }

std::string run(codecs::Codec& codec, std::string_view& input) {
  std::string output;
  const codecs::Codec::Emit emit = [&](std::string_view bytes) {
    admit(output.size() + bytes.size());
    output += bytes;
  };
  for (bool is_done = false; !is_done;) is_done = codec.convert(input, true, emit);
  return output;
}

template <std::unique_ptr<codecs::Codec> (*make_compressor)(int), int Level>
std::string pack_with(std::string_view block) {
  return run(*make_compressor(Level), block);
}

template <std::unique_ptr<codecs::Codec> (*make_decompressor)()>
std::string unpack_with(std::string_view block) {
  try {
    std::string output = run(*make_decompressor(), block);
    if (!block.empty()) throw codecs::BadInput("bytes follow its end");
    return output;
  } catch (const codecs::BadInput& error) {
    throw Error("a block cannot be decompressed: {}", error.what());
  }
}

std::string big_endian_checksum(uLong sum) {
  return {static_cast<char>(sum >> 24U), static_cast<char>(sum >> 16U), static_cast<char>(sum >> 8U),
          static_cast<char>(sum)};
}

/// The codec has no checksum, but Python's writers leave three bytes of zlib's after the end.
std::string unpack_deflate(std::string_view block) {
  std::string output;
  try {
    output = run(*codecs::raw_deflate_decompressor(), block);
  } catch (const codecs::BadInput&) {
    throw Error("a block cannot be decompressed: it is damaged");
  }
  if (const std::string_view rest = block; rest.size() == checksum_bytes - 1) {
    const uLong sum = adler32_z(1, reinterpret_cast<const Bytef*>(output.data()), output.size());
    if (!big_endian_checksum(sum).starts_with(rest)) throw Error("a block cannot be decompressed: it is damaged");
  }
  return output;
}

std::string checksum_of(std::string_view bytes) {
  return big_endian_checksum(crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

std::string pack_snappy(std::string_view block) {
  std::string packed;
  snappy::Compress(block.data(), block.size(), &packed);
  return packed + checksum_of(block);
}

std::string unpack_snappy(std::string_view block) {
  const std::string_view packed = block.substr(0, block.size() - std::min(block.size(), checksum_bytes));
  std::size_t size = 0;
  if (snappy::GetUncompressedLength(packed.data(), packed.size(), &size)) admit(size);
  // Validate first, so that a false size in the block allocates no memory.
  std::string output;
  if (!snappy::IsValidCompressedBuffer(packed.data(), packed.size()) ||
      !snappy::Uncompress(packed.data(), packed.size(), &output) || !block.ends_with(checksum_of(output))) {
    throw Error("a block cannot be decompressed: it is damaged");
  }
  return output;
}

// A block is smaller than the dictionary of xz's level 1, so higher levels would only take more memory.
constexpr auto codecs = std::to_array<BlockCodec>(
    {{"null", copy, copy},
     {"deflate", pack_with<codecs::raw_deflate_compressor, 6>, unpack_deflate},
     {"snappy", pack_snappy, unpack_snappy},
     {"bzip2", pack_with<codecs::bzip2_compressor, 9>, unpack_with<codecs::bzip2_decompressor>},
     {"xz", pack_with<codecs::xz_compressor, 1>, unpack_with<codecs::xz_decompressor>},
     {"zstandard", pack_with<codecs::zstd_compressor, 2>, unpack_with<codecs::zstd_decompressor>}});

}  // namespace

const BlockCodec& BlockCodec::named(std::string_view name) {
  const auto* const found = std::ranges::find(codecs, name, &BlockCodec::name);
  if (found == codecs.end()) throw Error("there is no codec {}; {}", quote(name), suggest(name, names_of(codecs)));
  return *found;
}

}  // namespace sluice::formats::avro
