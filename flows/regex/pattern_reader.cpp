#include <algorithm>
#include <charconv>

#include <unicode/normalizer2.h>
#include <unicode/uchar.h>

#include <sluice/flows/base/icu.hpp>
#include <sluice/flows/regex/pattern_reader.hpp>

namespace sluice::regex {
namespace {

constexpr std::size_t max_class_nesting = 100;

bool is_letter_or_digit(UChar32 character) { return character < 0x80 && u_isalnum(character) != 0; }

/// Turns each `\Q...\E` into escapes.
std::string unquoted(std::string_view pattern) {
  std::string text;
  while (!pattern.empty()) {
    if (pattern.starts_with("\\Q")) {
      const std::size_t end = std::min(pattern.find("\\E", 2), pattern.size());
      text += Regex::quote(pattern.substr(2, end - 2));
      pattern.remove_prefix(std::min(end + 2, pattern.size()));
    } else {
      const std::string_view piece = pattern.substr(0, pattern.front() == '\\' ? 2 : 1);
      text += piece;
      pattern.remove_prefix(piece.size());
    }
  }
  return text;
}

std::string composed(std::string_view text) {
  UErrorCode status = U_ZERO_ERROR;
  std::string result;
  icu::Normalizer2::getNFCInstance(status)
      ->normalize(icu::UnicodeString::fromUTF8(icu_piece(text)), status)
      .toUTF8String(result);
  return result;
}

}  // namespace

PatternReader::PatternReader(std::string_view pattern, const RegexFlags& flags)
    : text_(flags.literal ? Regex::quote(pattern) : unquoted(pattern)), flags_(flags) {
  if (flags.canonical_equivalence) text_ = composed(text_);
}

void PatternReader::skip_comments() {
  while (flags_.comments) {
    position_ = std::min(text_.find_first_not_of(" \t\n\v\f\r", position_), text_.size());
    if (!rest().starts_with('#')) return;
    position_ = std::min(text_.find_first_of("\r\n", position_), text_.size());
  }
}

bool PatternReader::at_end() {
  skip_comments();
  return rest().empty();
}

bool PatternReader::at(std::string_view expected) {
  skip_comments();
  return rest().starts_with(expected);
}

bool PatternReader::skip(std::string_view expected) {
  if (!at(expected)) return false;
  position_ += expected.size();
  return true;
}

UChar32 PatternReader::take() {
  if (rest().empty()) throw Error("it ends in the middle of an escape or a group");
  const UChar32 character = next_character(text_, position_);
  return character < 0 ? 0xFFFD : character;
}

std::string_view PatternReader::take_until(char closing) {
  const std::string_view inside = rest().substr(0, rest().find(closing));
  if (inside.size() == rest().size()) throw Error("a {} is missing", closing);
  position_ += inside.size() + 1;
  return inside;
}

UChar32 PatternReader::take_digits(int base, std::size_t least, std::size_t most) {
  const std::string_view digits = rest().substr(0, most);
  std::uint32_t value = 0;
  const auto count = static_cast<std::size_t>(
      std::from_chars(digits.data(), digits.data() + digits.size(), value, base).ptr - digits.data());
  if (count < least || value > UCHAR_MAX_VALUE) throw Error("the number of a character is malformed");
  position_ += count;
  return static_cast<UChar32>(value);
}

UChar32 PatternReader::take_escaped(UChar32 letter) {
  if (!is_letter_or_digit(letter)) return letter;
  constexpr std::string_view letters = "aefnrt";
  constexpr std::string_view controls = "\a\x1b\f\n\r\t";
  if (const std::size_t found = letters.find(static_cast<char>(letter)); found < letters.size()) return controls[found];
  if (letter == 'c') return take() ^ 0x40;
  if (letter == '0') return take_digits(8, 1, rest() < "4" ? 3 : 2);
  if (letter == 'u') {
    const UChar32 unit = take_digits(16, 4, 4);
    return U16_IS_LEAD(unit) && skip("\\u") ? (((unit & 0x3FF) << 10) | (take_digits(16, 4, 4) & 0x3FF)) + 0x10000
                                            : unit;
  }
  if (letter == 'x') {
    if (!skip("{")) return take_digits(16, 2, 2);
    const UChar32 character = take_digits(16, 1, 8);
    if (skip("}")) return character;
  }
  if (letter == 'N' && skip("{")) {
    UErrorCode status = U_ZERO_ERROR;
    const UChar32 character = u_charFromName(U_UNICODE_CHAR_NAME, std::string(take_until('}')).c_str(), &status);
    if (U_SUCCESS(status)) return character;
  }
  throw Error("\\{} is no valid escape here: write \\\\ for a backslash", static_cast<char>(letter));
}

std::variant<UChar32, CharacterSet> PatternReader::take_atom() {
  if (!skip("\\")) return take();
  const UChar32 letter = take();
  if (letter == 'p' || letter == 'P') {
    const std::string name = skip("{") ? std::string(take_until('}')) : std::string(1, static_cast<char>(take()));
    CharacterSet set = CharacterSet::of_property(name, flags_);
    if (letter == 'P') set.negate();
    return set;
  }
  if (auto set = CharacterSet::of_escape(letter, flags_)) return *std::move(set);
  return take_escaped(letter);
}

CharacterSet PatternReader::take_member() {
  const auto atom = take_atom();
  if (const auto* set = std::get_if<CharacterSet>(&atom)) return *set;
  const UChar32 first = std::get<UChar32>(atom);
  if (at("-]") || at("-[") || !skip("-")) return CharacterSet::range(first, first, flags_);
  const auto last = take_atom();
  if (!std::holds_alternative<UChar32>(last) || std::get<UChar32>(last) < first) {
    throw Error("a range of characters runs backwards, or ends in a class");
  }
  return CharacterSet::range(first, std::get<UChar32>(last), flags_);
}

CharacterSet PatternReader::take_class(std::size_t depth) {
  if (depth > max_class_nesting) throw Error("classes may nest at most {} deep", max_class_nesting);
  const bool is_negated = skip("^");
  std::optional<CharacterSet> whole;
  std::optional<CharacterSet> side;  // of an intersection
  const auto end_side = [&] {
    if (whole && side) whole->intersect(*side);
    if (!whole) whole = side;
    side.reset();
  };
  while ((!whole && !side) || !skip("]")) {
    if (at_end()) throw Error("a [ is never closed");
    if (skip("&&")) {
      end_side();
      continue;
    }
    if (!side) side.emplace();
    side->add(skip("[") ? take_class(depth + 1) : take_member());
  }
  end_side();
  CharacterSet result = whole.value_or(CharacterSet());
  if (is_negated) result.negate();
  return result;
}

}  // namespace sluice::regex
