#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>

#include <unicode/utf16.h>
#include <unicode/utf8.h>

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

#include <sluice/flows/base/short_text.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/json/token_list.hpp>

namespace sluice::json {
namespace {

/// The streaming tokenizer refuses some longer exponents.
constexpr std::ptrdiff_t max_exponent_digits = 4;

constexpr std::size_t first_token_count = 64;
constexpr std::uint32_t no_parent = UINT32_MAX;

inline const char* skip_spaces(const char* at, const char* end) {
  while (at != end && *at <= ' ' && (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t')) ++at;
  return at;
}

/// Skips white space, and returns the byte after it, or zero at the end.
inline char look(const char*& at, const char* end) {
  if (at != end && *at > ' ') [[likely]] {
    return *at;
  }
  at = skip_spaces(at, end);
  return at != end ? *at : '\0';
}

/// The first quote, backslash, control character or byte beyond ASCII, or else `end`.
inline const char* skip_plain(const char* at, const char* end) {
#if defined(__SSE2__)
  for (; end - at >= 16; at += 16) {
    const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(at));
    const __m128i marks =
        _mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('"')), _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\')));
    // The comparison is signed, so bytes beyond ASCII are below the space too.
    const int found = _mm_movemask_epi8(_mm_or_si128(marks, _mm_cmplt_epi8(bytes, _mm_set1_epi8(' '))));
    if (found != 0) return at + std::countr_zero(static_cast<unsigned>(found));
  }
#endif
  while (at != end && static_cast<signed char>(*at) >= ' ' && *at != '"' && *at != '\\') ++at;
  return at;
}

bool ends_item(std::string_view rest) {
  const char* at = rest.data();
  const char next = look(at, at + rest.size());
  return next == ',' || next == ']' || next == '}';
}

// Each function from here on returns the end of what it has read, or null to decline.

inline const char* read_digits(const char* start, const char* end) {
  const char* at = start;
  while (at != end && *at >= '0' && *at <= '9') ++at;
  return at != start ? at : nullptr;
}

inline const char* read_number(const char* at, const char* end) {
  if (at != end && *at == '-') ++at;
  at = at != end && *at == '0' ? at + 1 : read_digits(at, end);
  if (at != nullptr && at != end && *at == '.') at = read_digits(at + 1, end);
  if (at == nullptr || at == end || (*at != 'e' && *at != 'E')) return at;
  ++at;
  if (at != end && (*at == '+' || *at == '-')) ++at;
  const char* after = read_digits(at, end);
  return after != nullptr && after - at <= max_exponent_digits ? after : nullptr;
}

inline const char* read_word(const char* at, const char* end, std::string_view word) {
  const bool is_there = end - at >= std::ssize(word) && std::memcmp(at, word.data(), word.size()) == 0;
  return is_there ? at + word.size() : nullptr;
}

/// Reads an escape such as `\u00E9`.
const char* read_code_unit(const char* at, const char* end, std::uint32_t& unit) {
  if (end - at < 6 || at[0] != '\\' || at[1] != 'u') return nullptr;
  return std::from_chars(at + 2, at + 6, unit, 16).ptr == at + 6 ? at + 6 : nullptr;
}

const char* read_escape(const char* at, const char* end, ByteBuffer& out) {
  if (end - at < 2) return nullptr;
  if (const std::size_t index = std::string_view("\"\\/bfnrt").find(at[1]); index != std::string_view::npos) {
    out.push_back("\"\\/\b\f\n\r\t"[index]);
    return at + 2;
  }
  std::uint32_t character = 0;
  at = read_code_unit(at, end, character);
  if (at == nullptr || U16_IS_TRAIL(character)) return nullptr;
  if (U16_IS_LEAD(character)) {
    std::uint32_t trail = 0;
    at = read_code_unit(at, end, trail);
    if (at == nullptr || !U16_IS_TRAIL(trail)) return nullptr;
    character = U16_GET_SUPPLEMENTARY(character, trail);
  }
  auto* bytes = reinterpret_cast<std::uint8_t*>(out.extend(U8_LENGTH(character)));
  std::size_t size = 0;
  U8_APPEND_UNSAFE(bytes, size, character);  // NOLINT(bugprone-inc-dec-in-conditions): within ICU's macro
  return at;
}

}  // namespace

class TokenList::Scanner {
 public:
  Scanner(TokenList& list, std::string_view text, ByteSize max_string)
      : list_(list), text_(text), max_string_(max_string.bytes) {}

  /// While a container is open, its `span` is the index of the container around it.
  const char* read_value(std::size_t levels_left) {
    const char* at = text_.data();
    const char* const end = at + text_.size();
    Token* tokens = list_.tokens_.data();
    std::size_t capacity = list_.tokens_.size();
    std::uint32_t count = 0;
    std::uint32_t parent = no_parent;
    bool is_in_object = false;
    for (;;) {
      if (count == capacity) [[unlikely]] {
        capacity = std::max(first_token_count, 2 * capacity);
        list_.tokens_.resize(capacity);
        tokens = list_.tokens_.data();
      }
      Token& token = tokens[count++];
      token.name_start = at;
      token.name_size = 0;
      if (is_in_object) {
        if (look(at, end) != '"') return nullptr;
        at = read_string(at, end, token.name_start, token.name_size);
        if (at == nullptr || look(at, end) != ':') return nullptr;
        ++at;
      }

      const char first = look(at, end);
      if (first == '{' || first == '[') {
        if (levels_left-- == 0) return nullptr;
        is_in_object = first == '{';
        token.kind = is_in_object ? Kind::object : Kind::array;
        token.text_start = at++;
        token.text_size = 0;
        token.span = std::exchange(parent, count - 1);
        if (look(at, end) != (is_in_object ? '}' : ']')) continue;
      } else {
        at = read_scalar(first, at, end, token);
        if (at == nullptr || parent == no_parent) return at;
      }

      for (char next = look(at, end); next != ','; next = look(at, end)) {
        if (next != (is_in_object ? '}' : ']')) return nullptr;
        ++at;
        ++levels_left;
        parent = std::exchange(tokens[parent].span, count - parent);
        if (parent == no_parent) return at;
        is_in_object = tokens[parent].kind == Kind::object;
      }
      ++at;
    }
  }

 private:
  const char* read_scalar(char first, const char* at, const char* end, Token& token) {
    token.span = 1;
    if (first == '"') {
      token.kind = Kind::string;
      at = read_string(at, end, token.text_start, token.text_size);
      return at != nullptr && token.text_size <= max_string_ ? at : nullptr;
    }
    token.text_start = at;
    if (first == 't' || first == 'f') {
      token.kind = Kind::boolean;
      at = first == 't' ? read_word(at, end, "true") : read_word(at, end, "false");
    } else if (first == 'n') {
      token.kind = Kind::null;
      at = read_word(at, end, "null");
    } else {
      token.kind = Kind::number;
      at = read_number(at, end);
    }
    if (at != nullptr) token.text_size = static_cast<std::uint32_t>(at - token.text_start);
    return at;
  }

  [[gnu::always_inline]] const char* read_string(const char* quote, const char* end, const char*& start,
                                                 std::uint32_t& size) {
    start = quote + 1;
    const char* at = skip_plain(quote + 1, end);
    if (at == end || *at != '"') [[unlikely]] {
      return read_rest_of_string(at, end, start, size);
    }
    size = static_cast<std::uint32_t>(at - (quote + 1));
    return at + 1;
  }

  /// For a string that has an escape or a character beyond ASCII at `at`.
  [[gnu::noinline]] const char* read_rest_of_string(const char* at, const char* end, const char*& start,
                                                    std::uint32_t& size) {
    // Strings never grow by being unescaped, so the buffer does not move during a scan.
    ByteBuffer& out = list_.unescaped_;
    out.reserve(text_.size());
    const std::size_t first = out.size();
    const char* copied = start;
    bool is_ascii = true;
    for (; at != end && *at != '"'; at = skip_plain(at, end)) {
      if (*at == '\\') {
        out.append({copied, at});
        copied = at = read_escape(at, end, out);
        if (at == nullptr) return nullptr;
      } else if (static_cast<signed char>(*at) < 0) {
        is_ascii = false;
        while (at != end && static_cast<signed char>(*at) < 0) ++at;
      } else {
        return nullptr;
      }
    }
    std::string_view text(start, at);
    if (at == end || !(is_ascii || is_valid_utf8(text))) return nullptr;
    if (copied != start) {
      out.append({copied, at});
      text = out.view().substr(first);
    }
    start = text.data();
    size = static_cast<std::uint32_t>(text.size());
    return at + 1;
  }

  TokenList& list_;
  std::string_view text_;
  std::uint64_t max_string_;
};

const Token* Token::find(std::string_view wanted) const {
  const Token* found = nullptr;
  if (kind != Kind::object) return found;
  each([&](const Token& member) {
    if (is_same_text(member.name(), wanted)) found = &member;
  });
  return found;
}

const Token* Token::at(std::int64_t index) const {
  if (kind != Kind::array) return nullptr;
  if (index < 0) each([&](const Token&) { ++index; });
  for (const Token* item = this + 1; item != this + span; item += item->span) {
    if (index <= 0) return index == 0 ? item : nullptr;
    --index;
  }
  return nullptr;
}

const Token* TokenList::scan(std::string_view text, std::size_t depth, ByteSize max_string) {
  unescaped_.clear();
  const char* after = Scanner(*this, text.substr(0, max_bytes), max_string).read_value(max_depth - depth);
  if (after == nullptr) return nullptr;
  value_bytes_ = after - text.data();
  // Only what follows a number or a word shows that it has ended.
  if (tokens_.front().kind < Kind::string && !ends_item(text.substr(0, max_bytes).substr(value_bytes_))) return nullptr;
  used_bytes_ = skip_spaces(after, text.data() + text.size()) - text.data();
  return tokens_.data();
}

const Token* TokenList::scan_document(std::string_view text, ByteSize max_string) {
  if (text.size() > max_bytes) return nullptr;
  text.remove_prefix(skip_spaces(text.data(), text.data() + text.size()) - text.data());
  const Token* document = scan(text, 0, max_string);
  return document != nullptr && used_bytes_ == text.size() ? document : nullptr;
}

}  // namespace sluice::json
