#include <array>
#include <bit>
#include <utility>

#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/formats/avro/binary.hpp>
#include <sluice/flows/formats/avro/container.hpp>

namespace sluice::formats::avro {
namespace {

constexpr std::string_view magic = "Obj\x01";
constexpr std::size_t marker_bytes = 16;
constexpr std::string_view schema_key = "avro.schema";
constexpr std::string_view codec_key = "avro.codec";
constexpr std::size_t max_metadata_entries = 100'000;

Container take_header(std::string_view& in) {
  take_fixed(in, magic.size());
  Container container;
  std::string_view codec = "null";
  for (std::uint64_t count = take_count(in); count > 0; count = take_count(in)) {
    for (; count > 0; --count) {
      const std::string_view key = take_bytes(in);
      const std::string_view value = take_bytes(in);
      if (key == codec_key) codec = value;
      if (key == schema_key) {
        container.schema_text = value;
      } else {
        (key.starts_with("avro.") ? container.reserved_metadata : container.metadata).emplace(key, value);
      }
      if (container.metadata.size() + container.reserved_metadata.size() > max_metadata_entries) {
        throw Error("it has more than {} entries", max_metadata_entries);
      }
    }
  }
  if (container.schema_text.empty()) throw Error("it has no schema");
  container.codec = &BlockCodec::named(codec);
  container.marker = take_fixed(in, marker_bytes);
  return container;
}

}  // namespace

Container Container::of(std::string schema_text, const BlockCodec& codec) {
  const auto marker = std::bit_cast<std::array<char, marker_bytes>>(digest(schema_text));
  return {std::move(schema_text), &codec, {marker.begin(), marker.end()}};
}

bool Container::starts(const Content& content) { return content.part(0, magic.size()).text() == magic; }

Container Container::read_header(Input& input) {
  try {
    return input.parse(take_header);
  } catch (const Error& error) {
    throw Error("the Avro file's header cannot be read: {}", error.what());
  }
}

CompressedBlock Container::take_compressed_block(std::string_view& in) const {
  const std::uint64_t count = take_size(in);
  const std::uint64_t size = take_size(in);
  if (size > max_block_size.bytes) {
    throw Error("a block claims {} bytes, and may have at most {}", size, to_text(max_block_size));
  }
  const std::string_view bytes = take_fixed(in, size + marker_bytes);
  if (!bytes.ends_with(marker)) throw Error("it is damaged: a block does not end with the file's marker");
  return {count, bytes.substr(0, size)};
}

Block Container::take_block(std::string_view& in) const {
  const CompressedBlock block = take_compressed_block(in);
  return {block.count, codec->decompress(block.bytes)};
}

void Container::put_header(std::string& out) const {
  out += magic;
  put_long(2 + std::ssize(metadata), out);
  for (const std::string_view text : {schema_key, std::string_view(schema_text), codec_key, codec->name}) {
    put_bytes(text, out);
  }
  for (const auto& [key, value] : metadata) {
    put_bytes(key, out);
    put_bytes(value, out);
  }
  put_long(0, out);
  out += marker;
}

void Container::put_compressed_block(const CompressedBlock& block, std::string& out) const {
  put_long(static_cast<std::int64_t>(block.count), out);
  put_bytes(block.bytes, out);
  out += marker;
}

void Container::put_block(const Block& block, std::string& out) const {
  put_compressed_block({block.count, codec->compress(block.datums)}, out);
}

}  // namespace sluice::formats::avro
