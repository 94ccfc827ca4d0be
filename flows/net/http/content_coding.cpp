#define ZLIB_CONST
#include <algorithm>
#include <array>

#include <zlib.h>

#include <sluice/flows/base/text.hpp>
#include <sluice/flows/net/http/content_coding.hpp>

namespace sluice::http {
namespace {

constexpr int gzip_window = MAX_WBITS + 16;
constexpr std::size_t buffer_bytes = kibibytes(32).bytes;

/// `deflate` means a zlib stream, but many send it without zlib's header, whose first byte ends in the method.
bool has_zlib_header(char first_byte) { return (static_cast<unsigned char>(first_byte) & 0x0fU) == Z_DEFLATED; }

Coding coding_named(std::string_view name) {
  const auto is = [&](std::string_view known) { return equals_ignoring_case(name, known); };
  if (name.empty() || is("identity")) return Coding::identity;
  if (is("gzip") || is("x-gzip")) return Coding::gzip;
  if (is("deflate")) return Coding::deflate;
  constexpr auto others = std::to_array<std::string_view>({"br", "zstd", "compress", "x-compress", "dcb", "dcz"});
  return std::ranges::any_of(others, is) ? Coding::other_compression : Coding::unknown;
}

class Gzip {
 public:
  explicit Gzip(Pull source) : source_(std::move(source)) {
    // A better ratio would cost more time than it saves on any but a slow network.
    if (deflateInit2(&stream_, Z_BEST_SPEED, Z_DEFLATED, gzip_window, 8, Z_DEFAULT_STRATEGY) != Z_OK) {
      throw std::bad_alloc();
    }
  }
  Gzip(const Gzip&) = delete;
  Gzip& operator=(const Gzip&) = delete;
  ~Gzip() { deflateEnd(&stream_); }

  std::size_t read(std::span<char> buffer) {
    stream_.next_out = reinterpret_cast<Bytef*>(buffer.data());
    stream_.avail_out = static_cast<uInt>(buffer.size());
    while (stream_.avail_out > 0 && !is_done_) {
      if (stream_.avail_in == 0 && !is_drained_) {
        stream_.next_in = reinterpret_cast<const Bytef*>(input_.data());
        stream_.avail_in = static_cast<uInt>(source_(input_));
        is_drained_ = stream_.avail_in == 0;
      }
      is_done_ = deflate(&stream_, is_drained_ ? Z_FINISH : Z_NO_FLUSH) == Z_STREAM_END;
    }
    return buffer.size() - stream_.avail_out;
  }

 private:
  Pull source_;
  z_stream stream_{};
  std::array<char, buffer_bytes> input_;
  bool is_drained_ = false;
  bool is_done_ = false;
};

}  // namespace

Pull gzipped(Pull source) {
  return [gzip = std::make_shared<Gzip>(std::move(source))](std::span<char> buffer) { return gzip->read(buffer); };
}

Coding coding_of(const Headers& headers) {
  Coding found = Coding::identity;
  for (const Header& header : headers) {
    if (!equals_ignoring_case(header.name, "Content-Encoding")) continue;
    for (std::string_view rest = header.value; !rest.empty();) {
      const std::string_view name = rest.substr(0, rest.find(','));
      rest.remove_prefix(std::min(rest.size(), name.size() + 1));
      const Coding coding = coding_named(trim(name));
      if (coding != Coding::identity) found = found == Coding::identity ? coding : Coding::other_compression;
    }
  }
  return found;
}

BodyDecoder::BodyDecoder(Coding coding, std::uint64_t max_expansion)
    : stream_(std::make_unique<z_stream>()), coding_(coding), max_expansion_(max_expansion) {
  if (inflateInit2(stream_.get(), gzip_window) != Z_OK) throw std::bad_alloc();
}

BodyDecoder::~BodyDecoder() { inflateEnd(stream_.get()); }

void BodyDecoder::fail(std::string_view reason) const {
  throw Error("the body is not valid {}: {}", coding_ == Coding::gzip ? "gzip" : "deflate", reason);
}

void BodyDecoder::write(std::string_view bytes, const Push& output) {
  if (bytes.empty()) return;
  std::array<char, buffer_bytes> buffer;
  stream_->next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream_->avail_in = static_cast<uInt>(bytes.size());
  if (read_ == 0) {
    is_whole_ = false;
    if (coding_ == Coding::deflate)
      inflateReset2(stream_.get(), has_zlib_header(bytes.front()) ? MAX_WBITS : -MAX_WBITS);
  }
  read_ += bytes.size();
  do {
    // In gzip one member may follow another.
    if (is_whole_ && coding_ == Coding::deflate) fail("more bytes follow its end");
    if (is_whole_) inflateReset(stream_.get());
    stream_->next_out = reinterpret_cast<Bytef*>(buffer.data());
    stream_->avail_out = buffer.size();
    const int result = inflate(stream_.get(), Z_NO_FLUSH);
    if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR) {
      fail(stream_->msg != nullptr ? stream_->msg : zError(result));
    }
    is_whole_ = result == Z_STREAM_END;
    const std::size_t size = buffer.size() - stream_->avail_out;
    written_ += size;
    if (written_ > free_expansion.bytes && written_ / read_ >= max_expansion_) {
      throw ExpansionError("the body expands more than {} times; if it can be trusted, raise Maximum Expansion",
                           max_expansion_);
    }
    output({buffer.data(), size});
  } while (stream_->avail_in > 0 || (stream_->avail_out == 0 && !is_whole_));
}

void BodyDecoder::finish() const {
  if (!is_whole_) fail("it is cut short");
}

}  // namespace sluice::http
