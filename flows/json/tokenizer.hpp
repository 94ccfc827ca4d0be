#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

#include <sluice/flows/json/value.hpp>

namespace sluice::json {

/// Takes the parts of a value in the order of its text.
class TokenHandler {
 public:
  virtual ~TokenHandler() = default;

  virtual void open(Kind container) = 0;
  virtual void close(Kind container) = 0;
  virtual void key(std::string_view name) = 0;
  /// `text` is as Value::text() has it.
  virtual void scalar(Kind kind, std::string_view text) = 0;
};

/// Turns the text of one value after another into events. This is all that Sluice's JSON takes from Boost.JSON, whose
/// parser is slow to compile.
class Tokenizer {
 public:
  struct Progress {
    std::size_t used = 0;  ///< with the white space after the value; at a fault, the bytes before it
    bool is_done = false;
    std::string fault;  ///< empty if there is none
  };

  Tokenizer(std::size_t max_string_characters, bool allows_comments);
  ~Tokenizer();

  /// Begins a value that lies within `depth` containers.
  void begin(TokenHandler& events, std::size_t depth);

  /// Reads no further than the value goes. What the events throw passes through.
  Progress feed(std::string_view bytes, bool is_last);

 private:
  struct Parser;
  std::unique_ptr<Parser> parser_;
};

}  // namespace sluice::json
