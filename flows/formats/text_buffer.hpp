#pragma once

// Reads content as UTF-8, a buffer at a time, for the parsers of text formats.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <sluice/flows/base/text.hpp>
#include <sluice/flows/codecs/content_charset.hpp>
#include <sluice/flows/model/content.hpp>

namespace sluice::formats {

/// Not thread-safe.
class TextBuffer {
 public:
  TextBuffer(Content content, const codecs::ContentCharset& charset);

  /// Drops the text before `unread`, which is the end of the last result, and reads at least as much again as it keeps.
  /// Returns `unread` with the new text, and with a zero byte after it. A byte order mark at the start is left out.
  /// Throws Error if that mark contradicts the character set.
  std::string_view fill(std::string_view unread);

  /// Throws Error if this part of the text, from that line, had bytes that the character set does not have.
  void check(std::string_view text, std::uint64_t line) const {
    if (!is_ascii_) check_characters(text, line);
  }

  /// Whether the text is other bytes than the content's.
  bool is_transcoded() const { return transcoder_.has_value(); }

  /// Unless is_transcoded(): the next fill() reads from this offset, and must be given nothing unread.
  void seek(std::uint64_t offset) { offset_ = offset; }

  /// What fill() returned a view of. The next call overwrites it, unless the caller holds a reference to it.
  const std::shared_ptr<std::string>& memory() const { return memory_; }

  bool has_read_all() const { return offset_ == content_.size(); }
  std::uint64_t bytes_read() const { return offset_; }

  const Content& content() const { return content_; }
  const std::string& charset() const { return charset_; }

 private:
  void follow_byte_order_mark(std::string& bytes);
  void check_characters(std::string_view text, std::uint64_t line) const;

  Content content_;
  std::string charset_;
  std::optional<Transcoder> transcoder_;
  std::uint64_t offset_ = 0;
  bool is_ascii_ = false;  ///< all of the buffer
  std::string raw_;
  std::shared_ptr<std::string> memory_ = std::make_shared<std::string>();
};

}  // namespace sluice::formats
