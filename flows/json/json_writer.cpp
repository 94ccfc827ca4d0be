#include <algorithm>
#include <array>
#include <cstdint>

#include <unicode/utf8.h>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/base/units.hpp>
#include <sluice/flows/json/json_writer.hpp>
#include <sluice/flows/json/reader.hpp>

namespace sluice::json {
namespace {

constexpr ByteSize buffer_size = kibibytes(64);

/// Indenting a deep document multiplies its size, and so does a path that finds values nested in each other.
constexpr ByteSize max_held_size = mebibytes(256);

constexpr std::string_view special = "\"\\\b\f\n\r\t";
constexpr std::string_view escapes = "\"\\bfnrt";

/// How many bytes each byte takes within a string.
constexpr auto escaped_sizes = [] {
  std::array<std::uint8_t, 256> sizes{};
  for (std::size_t byte = 0; byte < sizes.size(); ++byte) sizes[byte] = byte < ' ' ? 6 : 1;
  for (const unsigned char byte : special) sizes[byte] = 2;
  return sizes;
}();

bool is_utf8(std::string_view text) {
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(text.data());
  UChar32 character = 0;
  // NOLINTNEXTLINE(bugprone-inc-dec-in-conditions): within ICU's macro
  for (std::size_t at = 0; at < text.size() && character >= 0;) U8_NEXT(bytes, at, text.size(), character);
  return character >= 0;
}

}  // namespace

void JsonWriter::begin_object() {
  begin_value();
  text_ += '{';
  ++open_objects_;
  after_ = After::opening;
}

void JsonWriter::end_object() {
  --open_objects_;
  if (after_ == After::value) {
    new_line();
  } else if (indents_) {
    text_ += ' ';
  }
  text_ += '}';
  after_ = After::value;
}

void JsonWriter::begin_array() {
  begin_value();
  text_ += '[';
  after_ = After::opening;
}

void JsonWriter::end_array() {
  text_ += indents_ ? " ]" : "]";
  after_ = After::value;
}

void JsonWriter::key(std::string_view name) {
  if (after_ == After::value) text_ += ',';
  new_line();
  append_quoted(name);
  text_ += indents_ ? " : " : ":";
  after_ = After::key;
}

void JsonWriter::string(std::string_view value) {
  begin_value();
  append_quoted(value);
}

void JsonWriter::literal(std::string_view value) {
  begin_value();
  text_ += value;
}

void JsonWriter::embed(std::string_view document) {
  Reader reader(document);
  reader.begin_document();
  reader.copy(*this);
  reader.end_document();
}

void JsonWriter::separate(std::string_view text) {
  text_ += text;
  after_ = After::key;
}

void JsonWriter::flush() {
  if (!drain_) return;
  drain_(text_);
  text_.clear();
}

void JsonWriter::make_room() {
  if (text_.size() < buffer_size.bytes) return;
  flush();
  if (text_.size() > max_held_size.bytes) {
    throw Error("the JSON takes more than {}{}", to_text(max_held_size),
                indents_ ? " when indented: write it compactly" : ": keep it in the content");
  }
}

void JsonWriter::begin_value() {
  make_room();
  if (after_ == After::value) text_ += ',';
  if (after_ != After::key && indents_) text_ += ' ';
  after_ = After::value;
}

void JsonWriter::new_line() {
  if (!indents_) return;
  make_room();
  text_ += '\n';
  text_.append(2 * open_objects_, ' ');
}

std::size_t JsonWriter::quoted_size(std::string_view value) {
  std::size_t size = 2;
  for (const unsigned char byte : value) size += escaped_sizes[byte];
  return size;
}

void JsonWriter::append_quoted(std::string_view value) {
  std::string repaired;
  if (!is_utf8(value)) {
    repaired = decode_text(value, "UTF-8");
    value = repaired;
  }

  text_ += '"';
  for (;;) {
    const auto plain_end = std::ranges::find_if(value, [](unsigned char byte) { return escaped_sizes[byte] > 1; });
    const std::size_t plain = plain_end - value.begin();
    text_ += value.substr(0, plain);
    if (plain == value.size()) break;
    if (const std::size_t index = special.find(value[plain]); index != std::string_view::npos) {
      text_ += {'\\', escapes[index]};
    } else {
      text_ += fmt::format("\\u{:04X}", static_cast<int>(value[plain]));
    }
    value.remove_prefix(plain + 1);
  }
  text_ += '"';
}

}  // namespace sluice::json
