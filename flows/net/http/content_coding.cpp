#include <algorithm>
#include <array>
#include <utility>

#include <sluice/flows/base/assert.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/codecs/compression.hpp>
#include <sluice/flows/net/http/content_coding.hpp>

namespace sluice::http {
namespace {

/// A better ratio would cost more time than it saves on any but a slow network.
constexpr int gzip_level = 1;
constexpr std::size_t buffer_bytes = kibibytes(32).bytes;

/// `deflate` means a zlib stream, but many send it without zlib's header, whose first byte ends in the method, 8.
std::unique_ptr<codecs::Codec> decompressor_for(Coding coding, char first_byte) {
  if (coding == Coding::gzip) return codecs::gzip_decompressor();
  const bool has_zlib_header = (static_cast<unsigned char>(first_byte) & 0x0fU) == 8;
  return has_zlib_header ? codecs::zlib_decompressor() : codecs::raw_deflate_decompressor();
}

Coding coding_named(std::string_view name) {
  const auto is = [&](std::string_view known) { return equals_ignoring_case(name, known); };
  if (name.empty() || is("identity")) return Coding::identity;
  if (is("gzip") || is("x-gzip")) return Coding::gzip;
  if (is("deflate")) return Coding::deflate;
  constexpr auto others = std::to_array<std::string_view>({"br", "zstd", "compress", "x-compress", "dcb", "dcz"});
  return std::ranges::any_of(others, is) ? Coding::other_compression : Coding::unknown;
}

/// Turns the compressor, which pushes its output, into a Pull.
class Gzip {
 public:
  explicit Gzip(Pull source) : source_(std::move(source)) {}

  std::size_t read(std::span<char> buffer) {
    while (output_.size() - sent_ < buffer.size() && !is_done_) {
      output_.erase(0, std::exchange(sent_, 0));
      if (input_.empty() && !is_drained_) {
        input_ = {storage_.data(), source_(storage_)};
        is_drained_ = input_.empty();
      }
      is_done_ = compressor_->convert(input_, is_drained_, [this](std::string_view bytes) { output_ += bytes; });
    }
    const std::size_t size = output_.copy(buffer.data(), buffer.size(), sent_);
    sent_ += size;
    return size;
  }

 private:
  Pull source_;
  std::unique_ptr<codecs::Codec> compressor_ = codecs::gzip_compressor(gzip_level);
  std::array<char, buffer_bytes> storage_{};
  std::string_view input_;  ///< what is left of `storage_`
  std::string output_;
  std::size_t sent_ = 0;  ///< of `output_`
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

BodyDecoder::BodyDecoder(Coding coding, std::uint64_t max_expansion) : coding_(coding), max_expansion_(max_expansion) {
  SLUICE_ASSERT(coding == Coding::gzip || coding == Coding::deflate);
}

void BodyDecoder::fail(std::string_view reason) const {
  throw Error("the body is not valid {}: {}", coding_ == Coding::gzip ? "gzip" : "deflate", reason);
}

void BodyDecoder::write(std::string_view bytes, const Push& output) {
  read_ += bytes.size();
  while (!bytes.empty()) {
    if (!decompressor_) {
      // In gzip one member may follow another.
      if (coding_ == Coding::deflate && read_ > bytes.size()) fail("more bytes follow its end");
      decompressor_ = decompressor_for(coding_, bytes.front());
    }
    advance(bytes, false, output);
  }
}

void BodyDecoder::finish(const Push& output) {
  for (std::string_view nothing; decompressor_;) advance(nothing, true, output);
}

void BodyDecoder::advance(std::string_view& bytes, bool is_last, const Push& output) {
  const auto pass_on = [&](std::string_view piece) {
    written_ += piece.size();
    if (written_ > free_expansion.bytes && written_ / read_ >= max_expansion_) {
      throw ExpansionError("the body expands more than {} times; if it can be trusted, raise Maximum Expansion",
                           max_expansion_);
    }
    output(piece);
  };
  try {
    if (decompressor_->convert(bytes, is_last, pass_on)) decompressor_.reset();
  } catch (const codecs::BadInput& error) {
    fail(error.what());
  }
}

}  // namespace sluice::http
