#pragma once

// The frame of a container file: a header, and then blocks of datums, each of which ends with the header's marker.

#include <cstdint>
#include <string>
#include <string_view>

#include <sluice/flows/records/avro/block_codec.hpp>

namespace sluice::records::avro {

inline constexpr std::string_view container_magic = "Obj\x01";
inline constexpr std::size_t marker_bytes = 16;

struct Block {
  std::uint64_t count = 0;
  std::string datums;
};

/// The take functions are like those of binary.hpp.
struct Container {
  static Container take_header(std::string_view& in, std::string& schema_text);
  Block take_block(std::string_view& in) const;

  void put_header(std::string_view schema_text, std::string& out) const;
  void put_block(const Block& block, std::string& out) const;

  const BlockCodec* codec = nullptr;
  std::string marker;
};

}  // namespace sluice::records::avro
