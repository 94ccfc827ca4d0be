#pragma once

// Reads and writes the framing of an Avro container file: a header, and then blocks of datums, each of which ends with
// the header's sync marker.

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include <sluice/flows/formats/avro/block_codec.hpp>
#include <sluice/flows/formats/avro/input.hpp>

namespace sluice::formats::avro {

struct Block {
  std::uint64_t count = 0;
  std::string datums;
};

/// A block as it is stored in the file.
struct CompressedBlock {
  std::uint64_t count = 0;
  std::string_view bytes;
};

/// A file's header, with the functions that need it. The take functions work as those of binary.hpp do.
struct Container {
  /// For a new file. Its marker follows from the schema, so the same records always give the same bytes.
  static Container of(std::string schema_text, const BlockCodec& codec);

  /// Whether the content begins as a container file does.
  static bool starts(const Content& content);

  /// Reads the header of content that starts() accepts. Throws Error.
  static Container read_header(Input& input);

  CompressedBlock take_compressed_block(std::string_view& in) const;
  Block take_block(std::string_view& in) const;

  void put_header(std::string& out) const;
  void put_compressed_block(const CompressedBlock& block, std::string& out) const;
  void put_block(const Block& block, std::string& out) const;

  std::string schema_text;
  const BlockCodec* codec = nullptr;
  std::string marker;
  std::map<std::string, std::string> metadata;  ///< the header's entries that are not Avro's own
  /// Avro's own entries as they were read, except for the schema. put_header() does not write them.
  std::map<std::string, std::string> reserved_metadata;
};

}  // namespace sluice::formats::avro
