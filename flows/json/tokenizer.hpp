#pragma once

// The streaming JSON tokenizer under json::Reader.

#include <cstddef>
#include <memory>
#include <string_view>

#include <sluice/flows/json/value.hpp>

namespace sluice::json {

struct Token;
class TokenList;

/// Receives the tokens of a value, in the order of the text.
class TokenHandler {
 public:
  virtual ~TokenHandler() = default;

  virtual void open(Kind container) = 0;
  virtual void close(Kind container) = 0;
  virtual void key(std::string_view name) = 0;
  /// `text` is as Value::text() has it.
  virtual void scalar(Kind kind, std::string_view text) = 0;
};

/// Tokenizes one value after another. It wraps Boost.JSON's parser, which is slow to compile and so stays out of this
/// header. A new one takes over the parser of the last one that ended on its thread. Not thread-safe.
class Tokenizer {
 public:
  struct Progress {
    std::size_t used = 0;  ///< includes the white space after the value; after an error, the bytes before it
    bool is_done = false;
    std::string error_message;  ///< empty if there is none
  };

  Tokenizer(std::size_t max_string_characters, bool allows_comments);
  ~Tokenizer();

  /// Begins a value that lies within `depth` containers.
  void begin(TokenHandler& events, std::size_t depth);

  /// Reads no further than the end of the value. An exception from the handler passes through.
  Progress feed(std::string_view bytes, bool is_last);

  /// In place of begin() and feed(), for a small value that `bytes` hold whole. Returns null if they are needed.
  const Token* scan(std::string_view bytes, bool is_last, std::size_t depth);
  const TokenList& scanned() const;

 private:
  struct Parser;
  static std::unique_ptr<Parser>& spare();

  std::unique_ptr<Parser> parser_;
  bool allows_comments_;
};

}  // namespace sluice::json
