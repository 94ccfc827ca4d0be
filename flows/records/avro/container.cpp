#include <sluice/flows/records/avro/binary.hpp>
#include <sluice/flows/records/avro/container.hpp>

namespace sluice::records::avro {
namespace {

constexpr std::string_view schema_key = "avro.schema";
constexpr std::string_view codec_key = "avro.codec";

}  // namespace

Container Container::take_header(std::string_view& in, std::string& schema_text) {
  take_fixed(in, container_magic.size());
  std::string_view codec = "null";
  for (std::uint64_t count = take_count(in); count > 0; count = take_count(in)) {
    for (; count > 0; --count) {
      const std::string_view key = take_bytes(in);
      const std::string_view value = take_bytes(in);
      if (key == schema_key) schema_text = value;
      if (key == codec_key) codec = value;
    }
  }
  if (schema_text.empty()) throw Error("its header has no schema");
  return {&BlockCodec::named(codec), std::string(take_fixed(in, marker_bytes))};
}

Block Container::take_block(std::string_view& in) const {
  const std::uint64_t count = take_size(in);
  const std::uint64_t size = take_size(in);
  if (size > max_block_size.bytes) {
    throw Error("a block claims {} bytes, and may have at most {}", size, to_text(max_block_size));
  }
  const std::string_view bytes = take_fixed(in, size + marker_bytes);
  if (!bytes.ends_with(marker)) throw Error("it is damaged: a block does not end with the file's marker");
  return {count, codec->unpack(bytes.substr(0, size))};
}

void Container::put_header(std::string_view schema_text, std::string& out) const {
  out += container_magic;
  put_long(2, out);
  for (const std::string_view text : {schema_key, schema_text, codec_key, codec->name}) put_bytes(text, out);
  put_long(0, out);
  out += marker;
}

void Container::put_block(const Block& block, std::string& out) const {
  put_long(static_cast<std::int64_t>(block.count), out);
  put_bytes(codec->pack(block.datums), out);
  out += marker;
}

}  // namespace sluice::records::avro
