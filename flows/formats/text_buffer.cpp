#include <algorithm>
#include <utility>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/formats/text_buffer.hpp>

namespace sluice::formats {
namespace {

constexpr std::uint64_t buffer_bytes = kibibytes(128).bytes;

constexpr std::string_view replacement_character = "\xEF\xBF\xBD";

}  // namespace

TextBuffer::TextBuffer(Content content, const codecs::ContentCharset& charset)
    : content_(std::move(content)), charset_(charset.name) {
  if (!charset.is_utf8) transcoder_.emplace(charset.name, "UTF-8");
}

/// A UTF-16 byte order mark overrides UTF-8, which is the default. Any other conflict with the character set is an
/// error.
void TextBuffer::follow_byte_order_mark(std::string& bytes) {
  const bool is_utf16 = bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF");
  if (is_utf16 && !transcoder_) {
    charset_ = bytes.starts_with(std::string_view("\xFF\xFE\0\0", 4)) ? "UTF-32" : "UTF-16";
    transcoder_.emplace(charset_, "UTF-8");
    raw_ = std::exchange(bytes, {});
    return;
  }
  const bool is_wide = transcoder_ && encode_text("a", charset_).size() > 1;
  if ((is_utf16 && !is_wide) || (bytes.starts_with(codecs::utf8_bom) && transcoder_)) {
    throw Error("line 1: its byte order mark says that it is {}, but Character Set is {}",
                is_utf16 ? "UTF-16" : "UTF-8", charset_);
  }
}

std::string_view TextBuffer::fill(std::string_view unread) {
  if (memory_.use_count() > 1) {
    memory_ = std::make_shared<std::string>(unread);
  } else {
    memory_->erase(0, memory_->size() - unread.size());
  }
  std::string& text = *memory_;
  const bool is_first = offset_ == 0;
  std::string& target = transcoder_ ? raw_ : text;
  const std::size_t kept = transcoder_ ? 0 : text.size();
  target.resize(kept + std::min(std::max<std::uint64_t>(buffer_bytes, text.size()), content_.size() - offset_));
  offset_ += content_.read(offset_, std::span(target).subspan(kept));
  if (is_first) follow_byte_order_mark(target);
  if (transcoder_) transcoder_->convert(raw_, has_read_all(), text);
  is_ascii_ = is_ascii(text);
  return is_first ? codecs::without_bom(text) : text;
}

void TextBuffer::check_characters(std::string_view text, std::uint64_t line) const {
  if (transcoder_ ? text.find(replacement_character) == std::string_view::npos : is_valid_utf8(text)) return;
  throw Error("line {}: it has bytes that are not {}; set Character Set to that of the file, such as windows-1252",
              line, charset_);
}

}  // namespace sluice::formats
