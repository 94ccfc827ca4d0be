#pragma once

// Reads content as lines of UTF-8, in bounded memory.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include <sluice/flows/formats/text_buffer.hpp>

namespace sluice::formats {

/// A line ends with LF, CRLF or CR. Not thread-safe.
class LineReader {
 public:
  LineReader(Content content, const codecs::ContentCharset& charset, ByteSize max_line_size)
      : text_(std::move(content), charset), max_line_size_(max_line_size) {}

  /// The next line, without its ending or a byte order mark. It lasts until the next call, and may have malformed
  /// bytes: see TextBuffer::check(). Throws Error if it is too long.
  std::optional<std::string_view> next();

  /// The number of the line that next() last returned, from 1.
  std::uint64_t number() const { return number_; }

  const TextBuffer& text() const { return text_; }

 private:
  TextBuffer text_;
  ByteSize max_line_size_;
  std::string_view unread_;
  std::size_t bytes_without_lf_ = 0;  ///< at the start of `unread_`, so that lines that end in CR are searched once
  std::uint64_t number_ = 0;
};

}  // namespace sluice::formats
