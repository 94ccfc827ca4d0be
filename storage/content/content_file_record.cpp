#include <sluice/flows/base/encoding.hpp>
#include <sluice/storage/content/content_file_record.hpp>

namespace sluice::content {

std::string ContentFileRecord::key(std::uint64_t id) { return Encoder(prefix).ordered(id).take(); }

std::uint64_t ContentFileRecord::id_in(std::string_view key) { return Decoder(key.substr(prefix.size())).ordered(); }

ContentFileRecord ContentFileRecord::decode(std::string_view value) {
  Decoder in(value);
  return {{in.integer(), in.integer()}, {in.number(), in.ordered()}};
}

std::string ContentFileRecord::encode() const {
  return Encoder()
      .integer(references.records)
      .integer(references.bytes)
      .number(checkpoint.length)
      .ordered(checkpoint.tail_checksum)
      .take();
}

}  // namespace sluice::content
