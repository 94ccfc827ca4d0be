#include <algorithm>
#include <new>
#include <optional>

#include <bzlib.h>
#include <zlib.h>

#include <sluice/flows/modules/pgp/message_end.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::pgp_module {
namespace {

// The numbers are those of RFC 4880, sections 4.3 and 9.3.
enum Tag : std::uint8_t { one_pass = 4, compressed = 8, unprotected = 9, literal = 11, encrypted = 18, aead = 20 };
enum Compression : std::uint8_t { uncompressed = 0, zip = 1, bzip2 = 3 };

[[noreturn]] void refuse_more_data() { throw Error("more data follows the OpenPGP message"); }

/// Decompresses a stream only to learn where it ends.
class CompressedStream {
 public:
  explicit CompressedStream(unsigned algorithm) : is_bzip2_(algorithm == bzip2) {
    if (is_bzip2_ ? BZ2_bzDecompressInit(&bzip2_, 0, 0) != BZ_OK
                  : inflateInit2(&zlib_, algorithm == zip ? -MAX_WBITS : MAX_WBITS) != Z_OK) {
      throw std::bad_alloc();
    }
  }
  CompressedStream(const CompressedStream&) = delete;
  CompressedStream& operator=(const CompressedStream&) = delete;
  ~CompressedStream() { is_bzip2_ ? BZ2_bzDecompressEnd(&bzip2_) : inflateEnd(&zlib_); }

  /// Removes the stream's bytes from the front of `bytes`, and returns whether it has ended.
  bool skip(std::string_view& bytes) {
    if (is_bzip2_) return skip(bzip2_, bytes, BZ_STREAM_END, [&] { return BZ2_bzDecompress(&bzip2_); });
    return skip(zlib_, bytes, Z_STREAM_END, [&] {
      const int status = inflate(&zlib_, Z_NO_FLUSH);
      return status == Z_BUF_ERROR ? Z_OK : status;
    });
  }

 private:
  template <class Stream, class Decompress>
  bool skip(Stream& stream, std::string_view& bytes, int end_status, Decompress decompress) {
    stream.next_in = reinterpret_cast<decltype(stream.next_in)>(const_cast<char*>(bytes.data()));
    stream.avail_in = static_cast<unsigned>(bytes.size());
    int status = 0;
    for (bool has_more = true; has_more;) {
      stream.next_out = reinterpret_cast<decltype(stream.next_out)>(discarded_.data());
      stream.avail_out = static_cast<unsigned>(discarded_.size());
      status = decompress();
      has_more = status == 0 && (stream.avail_in > 0 || stream.avail_out == 0);
    }
    if (status != 0 && status != end_status) throw Error("the message's compressed data is damaged");
    bytes.remove_prefix(bytes.size() - stream.avail_in);
    return status == end_status;
  }

  bool is_bzip2_;
  z_stream zlib_{};
  bz_stream bzip2_{};
  std::string discarded_ = std::string(kibibytes(32).bytes, '\0');
};

/// Follows the outermost packets of a binary message. The message ends with the packet that holds its data, and then
/// one signature for each one-pass packet.
class PacketWalker {
 public:
  void take(std::string_view bytes) {
    while (!bytes.empty()) {
      if (body_left_ > 0) {
        const std::size_t count = std::min<std::uint64_t>(body_left_, bytes.size());
        body_left_ -= count;
        bytes.remove_prefix(count);
      } else if (state_ == State::stream) {
        if (stream_ && stream_->skip(bytes)) state_ = State::tag;
      } else if (state_ == State::tag && has_data_ && signatures_left_ == 0) {
        if (!trim(bytes).empty()) refuse_more_data();
        return;
      } else if (state_ == State::rest) {
        return;
      } else {
        take_header_byte(static_cast<std::uint8_t>(bytes.front()));
        bytes.remove_prefix(1);
      }
    }
  }

 private:
  /// What comes after the `body_left_` bytes. `rest` is a body that takes all remaining input.
  enum class State : std::uint8_t { tag, length, further_length, algorithm, stream, rest };

  void take_header_byte(unsigned byte) {
    if (state_ == State::tag) {
      begin_packet(byte);
    } else if (state_ == State::algorithm) {
      state_ = byte == uncompressed ? State::rest : State::stream;
      if (state_ == State::stream) stream_.emplace(byte);
    } else if (state_ == State::further_length) {
      length_ += std::uint64_t{byte} << (8 * --length_bytes_);
      if (length_bytes_ > 0) return;
      body_left_ = length_;
      state_ = State::tag;
    } else if (byte < 192) {
      body_left_ = byte;
      state_ = State::tag;
    } else if (byte < 224) {
      expect_length(1, ((byte - 192) << 8U) + 192);
    } else if (byte < 255) {
      body_left_ = std::uint64_t{1} << (byte & 31U);  // a partial body, which another length follows
    } else {
      expect_length(4, 0);
    }
  }

  void begin_packet(unsigned byte) {
    const bool is_new_format = (byte & 64U) != 0;
    const unsigned tag = is_new_format ? byte & 63U : (byte >> 2U) & 15U;
    if (has_data_) {
      --signatures_left_;
    } else if (tag == one_pass) {
      ++signatures_left_;
    } else {
      has_data_ = tag == compressed || tag == unprotected || tag == literal || tag == encrypted || tag == aead;
    }
    if (is_new_format) {
      state_ = State::length;
    } else if ((byte & 3U) < 3) {
      expect_length(1U << (byte & 3U), 0);
    } else {
      state_ = tag == compressed ? State::algorithm : State::rest;  // no stated length
    }
  }

  void expect_length(unsigned bytes, std::uint64_t base) {
    length_bytes_ = bytes;
    length_ = base;
    state_ = State::further_length;
  }

  State state_ = State::tag;
  bool has_data_ = false;
  unsigned signatures_left_ = 0;
  unsigned length_bytes_ = 0;
  std::uint64_t length_ = 0;
  std::uint64_t body_left_ = 0;
  std::optional<CompressedStream> stream_;
};

bool has_only_padding_left(rnp_input_t input) {
  const auto is_padding = [](void* /*context*/, const void* bytes, std::size_t size) {
    return trim({static_cast<const char*>(bytes), size}).empty();
  };
  rnp_output_t made = nullptr;
  check_result(rnp_output_to_callback(&made, is_padding, nullptr, nullptr));
  const Handle<rnp_output_st, rnp_output_destroy> output(made);
  return rnp_output_pipe(input, made) == RNP_SUCCESS && rnp_output_finish(made) == RNP_SUCCESS;
}

void require_end(const ContentStreams& streams) {
  const bool is_at_end = has_only_padding_left(streams.input());
  streams.rethrow();
  if (!is_at_end) refuse_more_data();
}

}  // namespace

void require_single_message(const ContentStreams& streams, const FlowFile& flowfile, Step& step) {
  std::string start(kibibytes(1).bytes, '\0');  // as far as RNP looks for an armor header
  start.resize(flowfile.content().read(0, start));
  const bool is_binary = (static_cast<std::uint8_t>(start.at(0)) & 128U) != 0 && !start.starts_with("\xEF\xBB\xBF");
  // RNP does not read past a clear-signed text.
  if (!is_binary && start.find("-----BEGIN PGP SIGNED MESSAGE-----") < start.find("-----BEGIN PGP MESSAGE-----")) {
    return require_end(streams);
  }
  PacketWalker walker;
  const ContentStreams again(flowfile, step, [&](std::string_view bytes) { walker.take(bytes); });
  rnp_result_t result = (is_binary ? rnp_output_pipe : rnp_dearmor)(again.input(), again.output());
  if (result == RNP_SUCCESS) result = rnp_output_finish(again.output());
  again.rethrow();
  check_result(result, "the message is damaged");
  if (!is_binary) require_end(again);
}

}  // namespace sluice::pgp_module
