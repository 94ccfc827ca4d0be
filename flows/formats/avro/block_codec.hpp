#pragma once

// The compression codecs of Avro container files.

#include <string>
#include <string_view>

#include <sluice/flows/base/units.hpp>

namespace sluice::formats::avro {

/// The most that one block of a container file may take, compressed or not. Writers make them of about 64 KB.
inline constexpr ByteSize max_block_size = mebibytes(256);

/// A way to compress the blocks of a container file.
struct BlockCodec {
  /// By the name that a header gives it. Throws Error if there is none.
  static const BlockCodec& named(std::string_view name);

  std::string_view name;
  std::string (*compress)(std::string_view block);
  /// Throws Error if the block is damaged, or expands past `max_block_size`.
  std::string (*decompress)(std::string_view block);
};

}  // namespace sluice::formats::avro
