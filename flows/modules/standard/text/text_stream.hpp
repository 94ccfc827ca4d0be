#pragma once

// Reads and writes content as a stream of UTF-8, in bounded memory, whatever its character set. Content that is UTF-8
// already passes through as it is, malformed bytes included.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <sluice/flows/sdk/charsets.hpp>
#include <sluice/flows/sdk/step.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::standard_module {

class TextSource {
 public:
  /// With `transcoding`, it gives bytes of that set instead, and `malformed` applies to UTF-8 too.
  TextSource(Content content, const codecs::ContentCharset& charset, const Step& step,
             Transcoder::Malformed malformed = Transcoder::Malformed::error,
             const codecs::ContentCharset* transcoding = nullptr);

  bool at_end() const { return offset_ == content_.size(); }

  /// Appends the next piece, which may end within a character. Throws Error, and Stopped when the engine stops.
  void read(std::string& out);

 private:
  Content content_;
  const std::stop_token& stop_;
  std::uint64_t offset_ = 0;
  std::optional<Transcoder> transcoder_;
  std::string raw_;
};

/// Cuts text after each LF, CR or CRLF.
class TextLines {
 public:
  struct Line {
    std::string_view whole;  ///< with its ending
    std::size_t body_size;
    bool is_last;

    std::string_view body() const { return whole.substr(0, body_size); }
    std::string_view ending() const { return whole.substr(body_size); }
  };

  /// `advice` ends the message for a line of more than `limit`.
  TextLines(Content content, const codecs::ContentCharset& charset, const Step& step, ByteSize limit,
            std::string_view advice)
      : source_(std::move(content), charset, step), limit_(limit), advice_(advice) {}

  /// The line lasts until the next call. Throws Error if it is too long.
  std::optional<Line> next();

 private:
  std::size_t find(char mark, std::size_t& known) const;
  void check_length(std::size_t bytes) const;

  TextSource source_;
  ByteSize limit_;
  std::string_view advice_;
  std::string buffer_;
  std::size_t start_ = 0;
  std::size_t next_lf_ = 0;  ///< there is none from `start_` up to here
  std::size_t next_cr_ = 0;
};

/// Writes one piece of content.
class TextSink {
 public:
  TextSink(const codecs::ContentCharset& charset, Step& step);

  void write(std::string_view utf8) {
    buffer_ += utf8;
    if (buffer_.size() >= buffer_bytes) flush(false);
  }

  Content finish();

 private:
  static constexpr std::size_t buffer_bytes = 64 << 10;

  void flush(bool is_last);

  ContentWriter& writer_;
  std::optional<Transcoder> transcoder_;
  std::string buffer_;
  std::string encoded_;
};

}  // namespace sluice::standard_module
