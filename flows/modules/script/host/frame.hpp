#pragma once

// The frames that the engine and a worker exchange, and their fields: see docs/internals/worker-protocol.md.

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

#include <sluice/flows/sdk/byte_buffer.hpp>
#include <sluice/flows/sdk/errors.hpp>

namespace sluice::script_module {

static_assert(std::endian::native == std::endian::little, "fields are copied as they lie in memory");

/// Not counting the length at its start.
inline constexpr std::size_t max_frame_bytes = std::size_t{256} << 20U;
/// The most content in one `store`, or in the answer to one `read`.
inline constexpr std::size_t max_chunk_bytes = std::size_t{1} << 20U;

enum class FrameType : std::uint8_t {
  // From the engine.
  request = 1,
  run = 2,
  answer = 3,
  refusal = 4,
  // From the worker.
  reply = 16,
  output = 17,
  commit = 18,
  fault = 19,
  end = 20,
  taken = 21,
  log = 22,
  store = 23,
  dying = 24,
  // The worker's calls.
  read = 32,
  evaluate = 33,
  service = 34,
  reserve = 35,
};

/// A worker has sent something that the protocol does not allow. Its channel is of no further use.
class ProtocolError : public Outage {
 public:
  explicit ProtocolError(std::string_view problem) : Outage("the worker has broken the protocol: {}", problem) {}
};

/// Builds frames, one after another, in one buffer. Not thread-safe.
///
///     writer.begin(FrameType::answer).str(text).end();
class FrameWriter {
 public:
  /// Discards a frame that was begun and not ended, as after an exception.
  FrameWriter& begin(FrameType type) {
    bytes_.truncate(ended_);
    return u32(0).u8(static_cast<std::uint8_t>(type));
  }

  /// Throws Error, and discards the frame, if it has more than `max_frame_bytes`.
  void end() {
    const std::size_t length = frame_size() - sizeof(std::uint32_t);
    if (length > max_frame_bytes) {
      bytes_.truncate(ended_);
      throw Error("{} bytes are too many to send to a worker at once: the limit is 256 MB", length);
    }
    set_u32(0, length);
    ended_ = bytes_.size();
  }

  FrameWriter& u8(std::uint8_t value) { return fixed(value); }
  FrameWriter& flag(bool value) { return u8(value ? 1 : 0); }
  FrameWriter& u32(std::size_t value) { return fixed(static_cast<std::uint32_t>(value)); }
  FrameWriter& u64(std::uint64_t value) { return fixed(value); }
  FrameWriter& i64(std::int64_t value) { return fixed(value); }
  FrameWriter& str(std::string_view value) { return u32(value.size()).raw(value); }
  FrameWriter& opt_str(std::optional<std::string_view> value) { return value ? u8(1).str(*value) : u8(0); }
  FrameWriter& raw(std::string_view bytes) {
    bytes_.append(bytes);
    return *this;
  }

  /// For any range of pairs of texts.
  template <class Pairs>
  FrameWriter& map(const Pairs& pairs) {
    u32(pairs.size());
    for (const auto& [name, value] : pairs) str(name).str(value);
    return *this;
  }

  /// Adds a `str` for the caller to fill before its next call, and returns the first byte.
  char* extend_str(std::size_t size) { return u32(size).bytes_.extend(size); }

  /// Adds a `u32` whose value is not known yet, such as a list's count, and returns its place for set_u32().
  std::size_t reserve_u32() { return u32(0).frame_size() - sizeof(std::uint32_t); }
  void set_u32(std::size_t place, std::size_t value) {
    const auto number = static_cast<std::uint32_t>(value);
    std::memcpy(bytes_.data() + ended_ + place, &number, sizeof number);
  }
  /// `place` is what frame_size() was before that byte.
  void set_u8(std::size_t place, std::uint8_t value) { bytes_.data()[ended_ + place] = static_cast<char>(value); }

  /// The bytes so far of the frame that is being built.
  std::size_t frame_size() const { return bytes_.size() - ended_; }

  /// The ended frames, less what consume() has taken.
  std::string_view pending() const { return {bytes_.data() + consumed_, ended_ - consumed_}; }
  void consume(std::size_t count) {
    consumed_ += count;
    if (consumed_ < bytes_.size() - consumed_) return;
    std::memmove(bytes_.data(), bytes_.data() + consumed_, bytes_.size() - consumed_);
    bytes_.truncate(bytes_.size() - consumed_);
    ended_ -= consumed_;
    consumed_ = 0;
  }

 private:
  template <class Number>
  FrameWriter& fixed(Number value) {
    std::memcpy(bytes_.extend(sizeof value), &value, sizeof value);
    return *this;
  }

  ByteBuffer bytes_;
  std::size_t consumed_ = 0;
  std::size_t ended_ = 0;
};

/// Reads the fields of one frame, in their order. It is a view of the bytes, and so are the texts that it returns.
/// Every call throws ProtocolError if the frame ends too soon.
class FrameReader {
 public:
  explicit FrameReader(std::string_view fields) : rest_(fields) {}

  std::uint8_t u8() { return fixed<std::uint8_t>(); }
  bool flag() { return u8() != 0; }
  std::uint32_t u32() { return fixed<std::uint32_t>(); }
  std::uint64_t u64() { return fixed<std::uint64_t>(); }
  std::int64_t i64() { return fixed<std::int64_t>(); }
  std::string_view str() { return raw(u32()); }
  std::optional<std::string_view> opt_str() { return flag() ? std::optional(str()) : std::nullopt; }

  /// The count of a list. It is no more than the bytes that are left, so it is safe to reserve that many.
  std::size_t count() { return available(u32()); }

  std::string_view raw(std::size_t size) {
    const std::string_view bytes(rest_.data(), available(size));
    rest_.remove_prefix(size);
    return bytes;
  }

  bool at_end() const { return rest_.empty(); }
  std::string_view rest() const { return rest_; }

 private:
  std::size_t available(std::size_t size) const {
    if (size > rest_.size()) [[unlikely]] {
      throw ProtocolError("a frame ends in the middle of a field");
    }
    return size;
  }

  template <class Number>
  Number fixed() {
    Number value{};
    std::memcpy(&value, raw(sizeof value).begin(), sizeof value);
    return value;
  }

  std::string_view rest_;
};

struct Frame {
  FrameType type;  ///< may be none of the named values
  FrameReader fields;
};

}  // namespace sluice::script_module
