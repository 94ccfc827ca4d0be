#include <algorithm>
#include <string>

#include <unicode/bytestream.h>
#include <unicode/casemap.h>
#include <unicode/uchar.h>

#include <sluice/flows/base/icu.hpp>
#include <sluice/flows/base/pooled.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/expression/characters.hpp>

namespace sluice::expression {
namespace {

struct Place {
  std::size_t byte = 0;
  std::size_t unit = 0;
};

/// The first boundary between characters that is not before `unit`.
Place advance(std::string_view text, Place place, std::size_t unit) {
  while (place.unit < unit && place.byte < text.size()) place.unit += next_character(text, place.byte) > 0xFFFF ? 2 : 1;
  return place;
}

using IcuCaseMapping = void (*)(const char*, std::uint32_t, icu::StringPiece, icu::ByteSink&, icu::Edits*, UErrorCode&);

/// The ASCII letters from `from_a` on become those from `to_a` on.
Value map_case(std::string_view text, char from_a, char to_a, IcuCaseMapping mapping, Scratch& scratch) {
  if (is_ascii(text)) {
    const std::span<char> room = scratch.allocate(text.size());
    std::ranges::transform(text, room.begin(), [&](char c) {
      return c >= from_a && c <= from_a + ('z' - 'a') ? static_cast<char>(c - from_a + to_a) : c;
    });
    return Value::of({room.data(), room.size()});
  }
  const Pooled<std::string> mapped;
  icu::StringByteSink<std::string> sink(&*mapped);
  UErrorCode status = U_ZERO_ERROR;
  mapping("", 0, icu_piece(text), sink, nullptr, status);  // the root locale, so that the host's does not matter
  if (U_FAILURE(status)) throw Error("cannot change the case of a text: {}", u_errorName(status));
  return scratch.join(*mapped);
}

}  // namespace

Value utf16_slice(std::string_view text, std::size_t begin, std::size_t end, Scratch& scratch) {
  if (begin >= end) return Value::of(text.substr(0, 0));
  if (is_ascii(text.substr(0, end))) return Value::of(text.substr(std::min(begin, text.size()), end - begin));
  const Place first = advance(text, {}, begin);
  const Place last = advance(text, first, end);
  const bool cuts_first = first.unit > begin;
  const bool cuts_last = last.unit > end;
  const std::string_view whole = text.substr(first.byte, last.byte - first.byte - (cuts_last ? U8_MAX_LENGTH : 0));
  if (!cuts_first && !cuts_last) return Value::of(whole);
  return scratch.join(cuts_first ? "?" : "", whole, cuts_last ? "?" : "");
}

Value upper_case(std::string_view text, Scratch& scratch) {
  return map_case(text, 'a', 'A', icu::CaseMap::utf8ToUpper, scratch);
}

Value lower_case(std::string_view text, Scratch& scratch) {
  return map_case(text, 'A', 'a', icu::CaseMap::utf8ToLower, scratch);
}

bool unicode_equals_ignoring_case(std::string_view a, std::string_view b) {
  std::size_t in_a = 0;
  std::size_t in_b = 0;
  while (in_a < a.size() && in_b < b.size()) {
    const std::size_t from_a = in_a;
    const std::size_t from_b = in_b;
    const UChar32 x = next_character(a, in_a);
    const UChar32 y = next_character(b, in_b);
    if (x < 0 || y < 0) {
      if (a.substr(from_a, in_a - from_a) != b.substr(from_b, in_b - from_b)) return false;
    } else if (x != y && u_tolower(u_toupper(x)) != u_tolower(u_toupper(y))) {
      return false;
    }
  }
  return in_a == a.size() && in_b == b.size();
}

}  // namespace sluice::expression
