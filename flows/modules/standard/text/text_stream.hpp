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

/// Content of up to this size is read in one piece, together with that of its siblings.
inline constexpr std::uint64_t text_piece_bytes = 128 << 10;

/// The content as valid UTF-8, to search it: its first `stated_limit` bytes, if the flow gives that property. It lasts
/// until the next Step::read(). Throws Error if there is no limit and it is larger than `codecs::max_searched_size`.
codecs::ValidText read_for_search(const FlowFile& flowfile, const codecs::ContentCharset& charset,
                                  std::optional<ByteSize> stated_limit, std::string_view property, Step& step,
                                  std::string& buffer);

/// At most `limit` bytes from the start of the content. They last until the next Step::read().
std::string_view read_start(const FlowFile& flowfile, std::uint64_t limit, Step& step, std::string& buffer);

class TextSource {
 public:
  /// With `transcoding`, it gives bytes of that set instead, and `malformed` applies to UTF-8 too.
  TextSource(const FlowFile& flowfile, const codecs::ContentCharset& charset, Step& step,
             Transcoder::Malformed malformed = Transcoder::Malformed::error,
             const codecs::ContentCharset* transcoding = nullptr);

  /// Leaves out the first few bytes of the content. Call it before read().
  void skip(std::uint64_t bytes) { offset_ = bytes; }

  bool at_end() const { return offset_ == size_; }

  /// The next piece, which may end within a character, and lasts until the next call. Throws Error, and Stopped when
  /// the engine stops.
  std::string_view read();

 private:
  const FlowFile& flowfile_;
  Step& step_;
  std::uint64_t size_;
  std::uint64_t offset_ = 0;
  std::optional<Transcoder> transcoder_;
  std::string raw_;  ///< only for content of several pieces
  std::optional<Pooled<std::string>> converted_;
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
  TextLines(const FlowFile& flowfile, const codecs::ContentCharset& charset, Step& step, ByteSize limit,
            std::string_view advice)
      : source_(flowfile, charset, step), limit_(limit), advice_(advice) {}

  /// The line lasts until the next call. Throws Error if it is too long.
  std::optional<Line> next();

 private:
  std::size_t find(char mark, std::size_t& known) const;
  void check_length(std::size_t bytes) const;
  void read_more();

  TextSource source_;
  ByteSize limit_;
  std::string_view advice_;
  std::string_view text_;  ///< in `buffer_`, unless the source had only one piece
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
    buffer_->append(utf8);
    if (buffer_->size() >= buffer_bytes) flush(false);
  }

  Content finish();

 private:
  static constexpr std::size_t buffer_bytes = 64 << 10;

  void flush(bool is_last);

  ContentWriter& writer_;
  std::optional<Transcoder> transcoder_;
  Pooled<ByteBuffer> buffer_;
};

}  // namespace sluice::standard_module
