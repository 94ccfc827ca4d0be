#pragma once

// Reads JSON text: as a stream of any size with Reader, or into a tree with parse().

#include <cstdint>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/json/tokenizer.hpp>
#include <sluice/flows/json/value.hpp>
#include <sluice/flows/model/content.hpp>

namespace sluice::json {
class JsonWriter;
}

namespace sluice::json {

class Projection;

/// Text that is not JSON, or is past a limit on nesting or strings. The message gives the line and column.
class ParseError : public Error {
 public:
  using Error::Error;
};

struct ReadOptions {
  ByteSize max_string = max_tree_size;  ///< in characters
  bool allows_comments = false;         ///< for parse() alone
  std::stop_token stop;
};

/// A cursor over JSON of any size, with or without a byte order mark. Content may be in UTF-8, UTF-16 or UTF-32, and
/// offsets count its bytes as UTF-8. It holds one buffer, and the one value
/// that read() is asked for. Outside all containers it takes any number of values, as in JSON lines:
///
///     while (reader.next()) {
///       if (reader.kind() != Kind::array) { use(reader.read()); continue; }
///       for (reader.enter(); reader.next();) use(reader.read());
///     }
///
/// Any call may throw ParseError, after which the reader is of no further use.
class Reader {
 public:
  /// A position in the content, which can be stored and given to seek().
  struct Position {
    std::uint64_t offset = 0;
    std::string closers;  ///< the `]` or `}` of each container that it is in
    bool is_first = true;

    std::string encode() const;
    static Position decode(std::string_view bytes);
  };

  /// The byte range of a value.
  struct Extent {
    std::uint64_t offset = 0;
    std::uint64_t length = 0;
  };

  explicit Reader(Content content, ReadOptions options = {});
  /// The text must outlive the reader.
  explicit Reader(std::string_view text, ReadOptions options = {});

  /// Goes to the next value of the container that it is in. If there is none, leaves that container and returns false.
  /// After true, call one of enter(), read(), copy(), skip() and measure().
  bool next();

  /// In an object, the name of the value that next() found.
  const std::string& key() const { return key_; }
  Kind kind();

  /// Goes into an array or object.
  void enter();
  std::size_t depth() const { return position_.closers.size(); }

  /// Reads the rest as one whole document, as parse() does.
  Value read_document(const Projection* projection = nullptr);

  /// Throws Error past `max_tree_size`. What a projection leaves out is checked, and takes no memory.
  Value read(const Projection* projection = nullptr);
  /// Consumes the next value if it is small and plainly valid, and otherwise returns null. The tokens are valid until
  /// the next call.
  const Token* scan();
  /// Consumes the next value, of any size, and passes its tokens to the handler.
  void stream(TokenHandler& events);
  void copy(JsonWriter& writer);
  void skip();
  /// Skips, and returns the size that copy() gives the value in the compact layout.
  std::uint64_t measure();
  /// The range of the value that read(), copy(), skip() or measure() last consumed.
  const Extent& extent() const { return extent_; }

  /// Whether the content is not UTF-8, so that an extent is no range of its bytes. Known once anything has been read.
  bool is_converted() const { return is_converted_; }

  /// For content that must be one document: the first throws if it is empty, and the second if anything follows the
  /// document.
  void begin_document();
  void end_document();

  /// Any reader of the same content can continue from this position, though without key().
  const Position& position() const { return position_; }
  void seek(const Position& position);

  /// An offset as `line 3, column 7`, for the caller's own messages. It rereads the content from the offset of the last
  /// call.
  std::string location_of(std::uint64_t offset) const;

 private:
  static constexpr int end_of_text = -1;

  /// Skips white space, and returns the byte after it.
  int look();
  void advance(std::size_t bytes);
  void fill();
  void read_window(std::uint64_t offset);
  void find_encoding();
  void skip_byte_order_mark();
  template <class Handler>
  void pass(Handler& events);
  [[noreturn]] void fail(std::string_view problem) const;

  Content content_;
  std::uint64_t size_;
  std::stop_token stop_;
  Tokenizer tokenizer_;

  std::unique_ptr<char[]> buffer_;
  std::string_view window_;  ///< the buffer's bytes, or all of the text
  std::uint64_t window_offset_ = 0;
  std::string_view rest_;  ///< of the window, from the position

  Position position_;
  std::string key_;
  Extent extent_;
  bool is_converted_ = false;

  struct LineCount {
    std::uint64_t offset = 0;
    std::uint64_t line = 1;
    std::uint64_t column = 1;
  };
  mutable LineCount counted_;
};

/// One whole document. Throws ParseError, and Error past `max_tree_size`.
Value parse(std::string_view text, const ReadOptions& options = {});
Value parse(const Content& content, const ReadOptions& options = {});

}  // namespace sluice::json
