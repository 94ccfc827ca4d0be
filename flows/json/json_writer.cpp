#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <utility>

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

/// A larger buffer is freed with its writer.
constexpr ByteSize max_spare_size = mebibytes(1);

thread_local ByteBuffer spare_buffer;

/// Zero if all its bytes are ASCII and need no escape.
template <class Word>
Word marks_in(Word word) {
  constexpr Word ones = static_cast<Word>(~Word{0}) / 0xFF;
  // Each subtraction sets the high bit of a byte that is below what it takes away.
  return (word | (word - ones * ' ') | ((word ^ (ones * '"')) - ones) | ((word ^ (ones * '\\')) - ones)) &
         (ones * 0x80);
}

/// Copies one word, and returns its marks_in().
template <class Word>
Word copy_word(const char* from, char* to) {
  Word word = 0;
  std::memcpy(&word, from, sizeof word);
  std::memcpy(to, &word, sizeof word);
  return marks_in(word);
}

/// Calls `on_word` with each eight bytes that are ASCII and need no escape, and `on_byte` with each other byte.
template <class OnWord, class OnByte>
void visit_words(std::string_view text, OnWord on_word, OnByte on_byte) {
  std::uint64_t word = 0;
  for (; text.size() >= sizeof word; text.remove_prefix(sizeof word)) {
    std::memcpy(&word, &text.front(), sizeof word);
    if (marks_in(word) == 0) {
      on_word(word);
    } else {
      std::ranges::for_each(text.substr(0, sizeof word), on_byte);
    }
  }
  std::ranges::for_each(text, on_byte);
}

/// Copies the text, and returns whether it is all ASCII and needs no escape.
bool copy_plain(std::string_view text, char* to) {
  const char* from = text.data();
  const std::size_t size = text.size();
  std::uint64_t marks = 0;
  if (size >= 8) {
    for (std::size_t at = 0; at + 8 < size; at += 8) marks |= copy_word<std::uint64_t>(from + at, to + at);
    marks |= copy_word<std::uint64_t>(from + size - 8, to + size - 8);
  } else if (size >= 4) {
    marks = copy_word<std::uint32_t>(from, to) | copy_word<std::uint32_t>(from + size - 4, to + size - 4);
  } else {
    for (std::size_t at = 0; at < size; ++at) {
      const auto byte = static_cast<unsigned char>(to[at] = from[at]);
      marks |= (escaped_sizes[byte] - 1U) | (byte & 0x80U);
    }
  }
  return marks == 0;
}

[[gnu::noinline]] void append_escaped(std::string_view value, ByteBuffer& text) {
  std::string repaired;
  if (!is_valid_utf8(value)) {
    repaired = decode_text(value, "UTF-8");
    value = repaired;
  }

  char* to = text.extend(JsonWriter::quoted_size(value));
  *to++ = '"';
  const auto put_word = [&](std::uint64_t word) {
    std::memcpy(std::exchange(to, to + sizeof word), &word, sizeof word);
  };
  visit_words(value, put_word, [&](char c) {
    const std::uint8_t size = escaped_sizes[static_cast<unsigned char>(c)];
    if (size == 1) {
      *to++ = c;
    } else if (size == 2) {
      *to++ = '\\';
      *to++ = escapes[special.find(c)];
    } else {
      to = std::copy_n("\\u00", 4, to);
      *to++ = c < 16 ? '0' : '1';
      *to++ = "0123456789ABCDEF"[c % 16];
    }
  });
  *to = '"';
}

void append_quoted(std::string_view value, ByteBuffer& text) {
  const std::size_t start = text.size();
  char* to = text.extend(value.size() + 2);
  to[0] = to[value.size() + 1] = '"';
  if (copy_plain(value, to + 1)) return;
  text.truncate(start);
  append_escaped(value, text);
}

}  // namespace

JsonKey::JsonKey(std::string_view name) {
  ByteBuffer text;
  append_quoted(name, text);
  quoted_ = text.view();
}

JsonWriter::JsonWriter(JsonLayout layout, Drain drain)
    : drain_(std::move(drain)), text_(std::move(spare_buffer)), indents_(layout == JsonLayout::indented) {}

JsonWriter::~JsonWriter() {
  clear();
  if (text_.capacity() > spare_buffer.capacity()) spare_buffer = std::move(text_);
}

void JsonWriter::clear() {
  if (text_.capacity() > max_spare_size.bytes) text_ = {};
  text_.clear();
  open_objects_ = 0;
  after_ = After::key;
}

std::string JsonWriter::take() {
  std::string text(text_.view());
  text_.clear();
  return text;
}

inline void JsonWriter::begin_value() {
  if (text_.size() >= buffer_size.bytes) make_room();
  if (after_ == After::value) text_.push_back(',');
  if (after_ != After::key && indents_) text_.push_back(' ');
  after_ = After::value;
}

void JsonWriter::begin_object() {
  begin_value();
  text_.push_back('{');
  ++open_objects_;
  after_ = After::opening;
}

void JsonWriter::end_object() {
  --open_objects_;
  if (after_ == After::value) {
    new_line();
  } else if (indents_) {
    text_.push_back(' ');
  }
  text_.push_back('}');
  after_ = After::value;
}

void JsonWriter::begin_array() {
  begin_value();
  text_.push_back('[');
  after_ = After::opening;
}

void JsonWriter::end_array() {
  if (indents_) text_.push_back(' ');
  text_.push_back(']');
  after_ = After::value;
}

inline void JsonWriter::begin_key() {
  if (after_ == After::value) text_.push_back(',');
  if (indents_) new_line();
}

inline void JsonWriter::end_key() {
  indents_ ? text_.append(" : ") : text_.push_back(':');
  after_ = After::key;
}

void JsonWriter::key(std::string_view name) {
  begin_key();
  append_quoted(name, text_);
  end_key();
}

void JsonWriter::key(const JsonKey& name) {
  begin_key();
  text_.append(name.quoted_);
  end_key();
}

void JsonWriter::string(std::string_view value) {
  begin_value();
  append_quoted(value, text_);
}

void JsonWriter::literal(std::string_view value) {
  begin_value();
  text_.append(value);
}

void JsonWriter::embed(std::string_view document) {
  Reader reader(document);
  reader.begin_document();
  reader.copy(*this);
  reader.end_document();
}

void JsonWriter::separate(std::string_view text) {
  text_.append(text);
  after_ = After::key;
}

void JsonWriter::flush() {
  if (!drain_) return;
  drain_(text_.view());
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

void JsonWriter::new_line() {
  if (!indents_) return;
  make_room();
  text_.push_back('\n');
  std::fill_n(text_.extend(2 * open_objects_), 2 * open_objects_, ' ');
}

std::size_t JsonWriter::quoted_size(std::string_view value) {
  std::size_t size = 2;
  visit_words(
      value, [&](std::uint64_t word) { size += sizeof word; },
      [&](unsigned char byte) { size += escaped_sizes[byte]; });
  return size;
}

}  // namespace sluice::json
