#include <zlib.h>

#include <sluice/flows/modules/parquet/decoder/page_checks.hpp>
#include <sluice/flows/sdk/errors.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::parquet_module {
namespace {

constexpr ByteSize max_page_size = mebibytes(256);

/// A header is longer than the first of these only if it has long strings as statistics.
constexpr std::uint64_t usual_header_bytes = kibibytes(1).bytes;
constexpr std::uint64_t max_header_bytes = mebibytes(16).bytes;

constexpr std::uint64_t checksum_piece_bytes = kibibytes(256).bytes;

/// Moves `offset` past the header.
thrift::PageHeader take_header(const Content& content, std::uint64_t& offset) {
  for (std::uint64_t bytes = usual_header_bytes;; bytes *= 4) {
    const std::string text = content.part(offset, bytes).text();
    try {
      thrift::PageHeader header;
      offset += parse_thrift(text, header);
      return header;
    } catch (const Error&) {
      if (text.size() < bytes || bytes >= max_header_bytes) throw Error("the header of a page is damaged");
    }
  }
}

std::uint32_t checksum(const Content& page) {
  uLong sum = 0;
  for (std::uint64_t offset = 0; offset < page.size(); offset += checksum_piece_bytes) {
    const std::string piece = page.part(offset, checksum_piece_bytes).text();
    sum = crc32_z(sum, reinterpret_cast<const Bytef*>(piece.data()), piece.size());
  }
  return static_cast<std::uint32_t>(sum);
}

bool is_consistent(const thrift::PageHeader& header) {
  const std::int64_t stored = header.compressed_page_size;
  const std::int64_t expanded = header.uncompressed_page_size;
  if (stored < 0 || expanded < 0) return false;
  switch (header.type) {
    case thrift::PageType::DATA_PAGE:
      return header.__isset.data_page_header && header.data_page_header.num_values >= 0;
    case thrift::PageType::DATA_PAGE_V2: {
      const thrift::DataPageHeaderV2& page = header.data_page_header_v2;
      const std::int64_t repetitions = page.repetition_levels_byte_length;
      const std::int64_t definitions = page.definition_levels_byte_length;
      return header.__isset.data_page_header_v2 && page.num_values >= 0 && repetitions >= 0 && definitions >= 0 &&
             repetitions + definitions <= std::min(stored, expanded) && (page.is_compressed || stored == expanded);
    }
    case thrift::PageType::DICTIONARY_PAGE: {
      const std::int64_t count = header.dictionary_page_header.num_values;
      return header.__isset.dictionary_page_header && count >= 0 && count <= std::max<std::int64_t>(expanded, 2);
    }
    default:
      return false;
  }
}

std::int64_t value_count(const thrift::PageHeader& header) {
  if (header.type == thrift::PageType::DATA_PAGE) return header.data_page_header.num_values;
  return header.type == thrift::PageType::DATA_PAGE_V2 ? header.data_page_header_v2.num_values : 0;
}

}  // namespace

void check_pages(const Content& content, const thrift::ColumnMetaData& chunk) {
  if (chunk.codec == thrift::CompressionCodec::LZO || chunk.codec == thrift::CompressionCodec::LZ4) {
    throw Error("its codec is {}, and only SNAPPY, GZIP, ZSTD, BROTLI and LZ4_RAW can be read",
                chunk.codec == thrift::CompressionCodec::LZO ? "LZO" : "the deprecated LZ4");
  }
  // As in DuckDB, since some writers give the offset zero for a dictionary that is not there.
  const bool has_dictionary = chunk.__isset.dictionary_page_offset && chunk.dictionary_page_offset >= std::ssize(magic);
  auto offset = static_cast<std::uint64_t>(has_dictionary ? chunk.dictionary_page_offset : chunk.data_page_offset);
  std::int64_t left = chunk.num_values;
  while (left > 0) {
    if (offset >= content.size()) throw Error("a page lies beyond the end of the file");
    const thrift::PageHeader header = take_header(content, offset);
    if (!is_consistent(header)) throw Error("the header of a page is damaged");
    if (std::cmp_greater(std::max(header.compressed_page_size, header.uncompressed_page_size), max_page_size.bytes)) {
      throw Error("a page takes more than {}", to_text(max_page_size));
    }
    const auto size = static_cast<std::uint64_t>(header.compressed_page_size);
    if (size > content.size() - offset) throw Error("a page lies beyond the end of the file");
    if (header.__isset.crc && checksum(content.part(offset, size)) != static_cast<std::uint32_t>(header.crc)) {
      throw Error("a page does not match its checksum");
    }
    offset += size;
    left -= value_count(header);
  }
  if (left < 0) throw Error("its pages do not have the {} values that the footer claims", chunk.num_values);
}

}  // namespace sluice::parquet_module
