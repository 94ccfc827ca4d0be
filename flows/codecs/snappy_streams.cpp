#include <algorithm>
#include <bit>
#include <string>
#include <utility>

#include <boost/crc.hpp>
#include <snappy.h>

#include <sluice/flows/base/units.hpp>
#include <sluice/flows/codecs/snappy_streams.hpp>

namespace sluice::codecs {
namespace {

using namespace std::string_view_literals;

constexpr auto java_header = "\x82SNAPPY\0\0\0\0\1\0\0\0\1"sv;
constexpr auto java_magic = java_header.substr(0, 8);
constexpr auto framed_header = "\xff\x06\0\0sNaPpY"sv;

constexpr std::size_t block_bytes = kibibytes(32).bytes;
constexpr ByteSize largest_block = mebibytes(64);

enum Chunk : unsigned char { packed_chunk = 0, stored_chunk = 1, first_skippable_chunk = 0x80, header_chunk = 0xFF };

std::string little_endian(std::size_t number, std::size_t width = 4) {
  std::string bytes;
  for (; bytes.size() < width; number >>= 8U) bytes += static_cast<char>(number);
  return bytes;
}

std::string big_endian(std::size_t number) {
  std::string bytes = little_endian(number);
  std::ranges::reverse(bytes);
  return bytes;
}

template <class Iterator>
std::size_t number_of(Iterator highest, const Iterator& end) {
  std::size_t number = 0;
  for (; highest != end; ++highest) number = number << 8U | static_cast<unsigned char>(*highest);
  return number;
}

std::string checksum_of(std::string_view bytes) {
  boost::crc_optimal<32, 0x1EDC6F41, 0xFFFFFFFF, 0xFFFFFFFF, true, true> crc32c;
  crc32c.process_bytes(bytes.data(), bytes.size());
  return little_endian(std::rotr(static_cast<std::uint32_t>(crc32c.checksum()), 15) + 0xA282EAD8U);
}

std::string unpacked(std::string_view block) {
  std::size_t size = 0;
  std::string bytes;
  const bool has_size = snappy::GetUncompressedLength(block.data(), block.size(), &size);
  if (has_size && size > largest_block.bytes) throw BadInput("a block is larger than {}", to_text(largest_block));
  if (!has_size || !snappy::Uncompress(block.data(), block.size(), &bytes)) {
    throw BadInput("it is damaged, or in another format");
  }
  return bytes;
}

class BlockCompressor final : public Codec {
 public:
  /// What comes before a compressed block.
  using BlockPrefix = std::string (*)(std::string_view plain, std::size_t packed_size);

  BlockCompressor(std::string_view header, BlockPrefix lead) : header_(header), block_prefix_(lead) {}

  bool convert(std::string_view& input, bool is_last, const Emit& emit) override {
    emit(std::exchange(header_, {}));
    if (const std::string_view plain = input.substr(0, block_bytes); !plain.empty()) {
      emit(block_prefix_(plain, snappy::Compress(plain.data(), plain.size(), &compressed_)));
      emit(compressed_);
      input.remove_prefix(plain.size());
    }
    return is_last && input.empty();
  }

 private:
  std::string_view header_;
  BlockPrefix block_prefix_;
  std::string compressed_;
};

/// Collects one record of a stream at a time.
class RecordDecompressor : public Codec {
 public:
  bool convert(std::string_view& input, bool is_last, const Emit& emit) final {
    const std::string_view more = input.substr(0, size_of(record_) - record_.size());
    record_ += more;
    input.remove_prefix(more.size());
    if (record_.size() > largest_block.bytes) throw BadInput("a block is larger than {}", to_text(largest_block));

    const bool is_end = is_last && input.empty();
    const std::size_t wanted = size_of(record_);
    if (record_.size() == wanted || (is_end && wanted == up_to_the_end)) {
      unpack(record_, emit);
      record_.clear();
      is_first_ = false;
    } else if (is_end) {
      throw BadInput("it is cut short");
    }
    return is_end;
  }

 protected:
  static constexpr std::size_t up_to_the_end = SIZE_MAX;

  bool is_first() const { return is_first_; }

 private:
  /// The size of the record that starts with these bytes, or else how many bytes are needed to know it.
  virtual std::size_t size_of(std::string_view start) const = 0;
  virtual void unpack(std::string_view record, const Emit& emit) = 0;

  std::string record_;
  bool is_first_ = true;
};

class JavaDecompressor final : public RecordDecompressor {
  std::size_t size_of(std::string_view start) const override {
    if (start.empty()) return 1;
    if (is_first()) return java_magic.starts_with(start.substr(0, 8)) ? java_header.size() : up_to_the_end;
    if (start.front() == java_magic.front()) return java_header.size();
    return start.size() < 4 ? 4 : 4 + number_of(start.begin(), start.begin() + 4);
  }

  void unpack(std::string_view record, const Emit& emit) override {
    if (!record.starts_with(java_magic)) emit(unpacked(record.substr(is_first() ? 0 : 4)));
  }
};

class FramedDecompressor final : public RecordDecompressor {
  /// No checksum covers a chunk's kind, but a chunk that matches its checksum is data.
  static bool holds_data(std::string_view record) {
    if (record.size() <= 8) return false;
    const std::string_view body = record.substr(8);
    const bool is_packed = snappy::IsValidCompressedBuffer(body.data(), body.size());
    return checksum_of(body) == record.substr(4, 4) ||
           (is_packed && checksum_of(unpacked(body)) == record.substr(4, 4));
  }

  std::size_t size_of(std::string_view start) const override {
    if (is_first()) return framed_header.size();
    return start.size() < 4 ? 4 : 4 + number_of(start.rend() - 4, start.rend() - 1);
  }

  void unpack(std::string_view record, const Emit& emit) override {
    const auto kind = static_cast<unsigned char>(record.front());
    if ((is_first() || kind == header_chunk) && record != framed_header)
      throw BadInput("it has no header of that format");
    if (kind >= first_skippable_chunk) {
      if (holds_data(record)) throw BadInput("it is damaged: a chunk of data is marked as one to pass over");
      return;
    }
    if (kind > stored_chunk || record.size() < 8) throw BadInput("it is damaged");
    const std::string bytes = kind == packed_chunk ? unpacked(record.substr(8)) : std::string(record.substr(8));
    if (checksum_of(bytes) != record.substr(4, 4)) throw BadInput("a checksum is wrong");
    emit(bytes);
  }
};

}  // namespace

std::unique_ptr<Codec> snappy_java_compressor(int /*level*/) {
  return std::make_unique<BlockCompressor>(java_header,
                                           [](std::string_view, std::size_t size) { return big_endian(size); });
}

std::unique_ptr<Codec> snappy_hadoop_compressor(int /*level*/) {
  return std::make_unique<BlockCompressor>(
      "", [](std::string_view plain, std::size_t size) { return big_endian(plain.size()) + big_endian(size); });
}

std::unique_ptr<Codec> snappy_framed_compressor(int /*level*/) {
  return std::make_unique<BlockCompressor>(framed_header, [](std::string_view plain, std::size_t size) {
    return little_endian(packed_chunk, 1) + little_endian(size + 4, 3) + checksum_of(plain);
  });
}

std::unique_ptr<Codec> snappy_java_decompressor() { return std::make_unique<JavaDecompressor>(); }
std::unique_ptr<Codec> snappy_framed_decompressor() { return std::make_unique<FramedDecompressor>(); }

}  // namespace sluice::codecs
