#pragma once

// JSON documents as the configuration and the API use them: a tree of values that remember their place in the file,
// with its parser and writers. Flowfile content does not go through this; see flows/json/.

#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sluice/config/json/location.hpp>
#include <sluice/flows/base/error.hpp>

namespace sluice {

/// A JSON value that keeps what Boost.JSON's own forgets: its line, repeated keys, and a number's exact text.
struct Json {
  enum class Kind { null, boolean, number, string, array, object };

  Json() = default;
  explicit Json(Kind kind, std::string text = {}) : kind(kind), text(std::move(text)) {}
  Json(std::string text) : Json(Kind::string, std::move(text)) {}
  Json(std::string_view text) : Json(std::string(text)) {}
  Json(const char* text) : Json(std::string(text)) {}
  Json(bool value) : Json(Kind::boolean, value ? "true" : "false") {}
  Json(char letter) : Json(std::string(1, letter)) {}
  /// Throws Error unless it is finite.
  Json(double number);
  Json(std::integral auto number) : Json(Kind::number, std::to_string(number)) {}
  template <class Value>
  Json(const std::optional<Value>& value) : Json(value ? Json(*value) : Json()) {}

  static Json array(std::initializer_list<Json> elements = {});
  static Json object(std::initializer_list<std::pair<std::string_view, Json>> members = {});

  static Json array_of(const auto& range, const auto& to_json) {
    Json array(Kind::array);
    for (const auto& element : range) array.items.emplace_back(to_json(element));
    return array;
  }

  /// Appends a member to an object.
  void add(std::string_view name, Json value);

  /// An object's first member of that name, or null.
  const Json* find(std::string_view name) const;

  Location location() const { return {line, column}; }
  void set_location(Location location) {
    line = location.line;
    column = location.column;
  }

  Kind kind = Kind::null;
  std::size_t line = 0;     ///< from 1; for a member, that of its key
  std::size_t column = 0;   ///< see Location
  std::string key;          ///< for a member of an object
  std::string text;         ///< a string's value, or a number or boolean as written
  std::vector<Json> items;  ///< elements or members, in order
};

/// Text that is not JSON, or a file that cannot be read. The message does not name the file.
class JsonError : public Error {
 public:
  JsonError(std::size_t line, const std::string& message) : Error(message), line_(line) {}

  /// Zero if it concerns the whole.
  std::size_t line() const { return line_; }

 private:
  std::size_t line_;
};

enum class JsonSyntax {
  standard,
  relaxed,  ///< with comments, trailing commas and a byte order mark
};

/// Refuses more than 64 MB, 1,000,000 values or 128 levels. Throws JsonError.
Json parse_json(std::string_view text, JsonSyntax syntax = JsonSyntax::relaxed);
Json read_json_file(const std::string& path);

inline constexpr std::size_t max_document_bytes = std::size_t{64} << 20U;
inline constexpr std::size_t max_document_values = 1'000'000;

/// A file's bytes, unpacked if it is gzip. Throws JsonError.
std::string read_document(const std::string& path);

/// On one line, or indented. Bytes that are not UTF-8 become U+FFFD.
std::string to_text(const Json& value);
std::string to_indented_text(const Json& value);

/// Indented as a person would: what fits on a line stays on one.
std::string to_wrapped_text(const Json& value);

}  // namespace sluice
