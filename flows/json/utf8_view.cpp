#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include <sluice/flows/base/interruption.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/json/reader.hpp>
#include <sluice/flows/json/utf8_view.hpp>

namespace sluice::json {
namespace {

using namespace std::string_view_literals;

constexpr std::uint64_t block_bytes = kibibytes(64).bytes;

/// JSON starts with a byte order mark or an ASCII character. Empty for UTF-8.
std::string_view wide_charset(std::string_view start) {
  if (start.size() < 2) return {};
  if (start.starts_with("\0\0"sv)) return "UTF-32BE";
  if (start[0] == '\0' || start.starts_with("\xFE\xFF")) return "UTF-16BE";
  if (start[1] != '\0' && !start.starts_with("\xFF\xFE")) return {};
  return start.substr(2).starts_with("\0\0"sv) ? "UTF-32LE" : "UTF-16LE";
}

/// Notes where each block of whole characters starts in both encodings, so that it can be read from any offset.
class ConvertedFile final : public ContentFile {
 public:
  ConvertedFile(Content wide, std::string_view charset, const std::stop_token& stop)
      : wide_(std::move(wide)), charset_(charset) {
    while (starts_.back().wide < wide_.size()) {
      if (stop.stop_requested()) throw Stopped();
      check_interruption();
      const Start start = starts_.back();
      std::string bytes = wide_.part(start.wide, block_bytes).text();
      if (bytes.size() == block_bytes && ends_in_high_surrogate(bytes)) bytes.resize(bytes.size() - 2);
      std::string text;
      try {
        Transcoder(charset_, "UTF-8", Transcoder::Malformed::error).convert(bytes, true, text);
      } catch (const Error&) {
        throw ParseError("it is not valid JSON: it starts as {}, but has bytes that are not, or is cut short",
                         charset_);
      }
      starts_.push_back({start.wide + bytes.size(), start.utf8 + text.size()});
    }
  }

  std::uint64_t size() const { return starts_.back().utf8; }
  std::uint64_t id() const override { return 0; }

  void read(std::uint64_t offset, std::span<char> buffer) const override {
    auto block = std::ranges::upper_bound(starts_, offset, {}, &Start::utf8) - 1;
    for (; !buffer.empty(); ++block) {
      const std::string text = decode_text(wide_.part(block->wide, block[1].wide - block->wide).text(), charset_);
      const std::size_t size = text.copy(buffer.data(), buffer.size(), offset - block->utf8);
      buffer = buffer.subspan(size);
      offset += size;
    }
  }

 private:
  struct Start {
    std::uint64_t wide = 0;
    std::uint64_t utf8 = 0;
  };

  bool ends_in_high_surrogate(std::string_view bytes) const {
    const auto high_byte = static_cast<unsigned char>(bytes[bytes.size() - (charset_.ends_with("LE") ? 1 : 2)]);
    return charset_.starts_with("UTF-16") && (high_byte & 0xFCU) == 0xD8U;
  }

  Content wide_;
  std::string_view charset_;
  std::vector<Start> starts_{Start()};
};

}  // namespace

bool is_wide(std::string_view start) { return !wide_charset(start).empty(); }

std::optional<Content> utf8_view(const Content& content, std::string_view start, const std::stop_token& stop) {
  const std::string_view charset = wide_charset(start);
  if (charset.empty()) return std::nullopt;
  const auto file = std::make_shared<ConvertedFile>(content, charset, stop);
  return Content({file, 0, file->size()});
}

}  // namespace sluice::json
