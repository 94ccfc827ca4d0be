#include <algorithm>
#include <array>

#include <unicode/uchar.h>

#include <sluice/flows/base/icu.hpp>
#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/regex/character_set.hpp>

namespace sluice::regex {
namespace {

/// The members are in the syntax of ICU's sets.
struct NamedSet {
  std::string_view name;
  std::string_view ascii;
  std::string_view unicode;  ///< with the flag U, or with `Is` before the name
};

constexpr std::string_view unicode_graph = R"([^\p{WSpace}\p{Cc}\p{Cs}\p{Cn}])";
constexpr std::string_view horizontal_space = R"([\t\x20\xa0\u1680\u180e\u2000-\u200a\u202f\u205f\u3000])";
constexpr std::string_view vertical_space = R"([\x0a-\x0d\x85\u2028\u2029])";

constexpr auto named_sets = std::to_array<NamedSet>({
    {"ASCII", R"([\x00-\x7f])", R"([\x00-\x7f])"},
    {"Alnum", "[a-zA-Z0-9]", R"([\p{Alphabetic}\p{Nd}])"},
    {"Alpha", "[a-zA-Z]", R"(\p{Alphabetic})"},
    {"Blank", R"([\t\x20])", R"([\t\p{Zs}])"},
    {"Cntrl", R"([\x00-\x1f\x7f])", R"(\p{Cc})"},
    {"Digit", "[0-9]", R"(\p{Nd})"},
    {"Graph", R"([\x21-\x7e])", unicode_graph},
    {"Lower", "[a-z]", R"(\p{Lowercase})"},
    {"Print", R"([\x20-\x7e])", R"([^\p{Zl}\p{Zp}\p{Cc}\p{Cs}\p{Cn}])"},
    {"Punct", R"([\x21-\x2f\x3a-\x40\x5b-\x60\x7b-\x7e])", R"(\p{P})"},
    {"Space", R"([\x09-\x0d\x20])", R"(\p{WSpace})"},
    {"Upper", "[A-Z]", R"(\p{Uppercase})"},
    {"Word", "[a-zA-Z0-9_]", R"([\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\p{Join_Control}])"},
    {"XDigit", "[0-9a-fA-F]", R"([\p{Nd}\p{Hex_Digit}])"},
    {"L1", R"([\x00-\xff])"},
    {"LD", R"([\p{L}\p{Nd}])"},
    {"all", R"(\p{Any})"},
    {"javaAlphabetic", R"(\p{Alphabetic})"},
    {"javaDefined", R"(\P{Cn})"},
    {"javaDigit", R"(\p{Nd})"},
    {"javaISOControl", R"(\p{Cc})"},
    {"javaIdeographic", R"(\p{Ideographic})"},
    {"javaLetter", R"(\p{L})"},
    {"javaLetterOrDigit", R"([\p{L}\p{Nd}])"},
    {"javaLowerCase", R"(\p{Lowercase})"},
    {"javaMirrored", R"(\p{Bidi_Mirrored})"},
    {"javaSpaceChar", R"(\p{Z})"},
    {"javaTitleCase", R"(\p{Lt})"},
    {"javaUpperCase", R"(\p{Uppercase})"},
    {"javaWhitespace", R"([[\x09-\x0d\x1c-\x1f\p{Z}]-[\xa0\u2007\u202f]])"},
});

std::string spelled_ranges(icu::UnicodeSet set) {
  set.remove(0xD800, 0xDFFF);  // no UTF-8 holds them, and PCRE2 refuses them
  std::string text;
  for (std::int32_t i = 0; i < set.getRangeCount(); ++i) {
    text += fmt::format("\\x{{{:x}}}", set.getRangeStart(i));
    if (set.getRangeEnd(i) != set.getRangeStart(i)) text += fmt::format("-\\x{{{:x}}}", set.getRangeEnd(i));
  }
  return text;
}

bool is_category(std::string_view name) {
  return !name.empty() && name.size() <= 2 && name[0] >= 'A' && name[0] <= 'Z' && name != "LC" &&
         (name.size() == 1 || name[1] >= 'a') &&
         u_getPropertyValueEnum(UCHAR_GENERAL_CATEGORY_MASK, std::string(name).c_str()) != UCHAR_INVALID_CODE;
}

bool names_a_case(std::string_view name) {
  constexpr auto names = std::to_array<std::string_view>(
      {"Lu", "Ll", "Lt", "Lower", "Upper", "Lowercase", "Uppercase", "Titlecase", "javaLowerCase", "javaUpperCase"});
  return std::ranges::find(names, name) != names.end();
}

}  // namespace

CharacterSet CharacterSet::of_pattern(std::string_view icu_pattern) {
  UErrorCode status = U_ZERO_ERROR;
  CharacterSet set;
  set.members_.applyPattern(icu::UnicodeString::fromUTF8(icu_piece(icu_pattern)), status);
  if (U_FAILURE(status)) throw Error("there is no class of characters {}", printable(icu_pattern));
  set.brief_ = spelled_ranges(set.members_);
  return set;
}

CharacterSet CharacterSet::range(UChar32 first, UChar32 last, const RegexFlags& flags) {
  CharacterSet set;
  set.members_.add(first, last);
  if (flags.ignores_case && (flags.unicode_case || flags.unicode_classes)) {
    set.members_.closeOver(USET_CASE_INSENSITIVE).removeAllStrings();
  } else if (flags.ignores_case) {
    for (UChar32 upper = 'A', lower = 'a'; upper <= 'Z'; ++upper, ++lower) {
      if (set.members_.contains(upper) != set.members_.contains(lower)) set.members_.add(upper).add(lower);
    }
  }
  set.brief_ = spelled_ranges(set.members_);
  return set;
}

std::optional<CharacterSet> CharacterSet::of_escape(UChar32 letter, const RegexFlags& flags) {
  std::optional<CharacterSet> set;
  const UChar32 lower = letter | ('a' - 'A');
  if (lower == 'd') set = of_property("Digit", flags);
  if (lower == 's') set = of_property("Space", flags);
  if (lower == 'w') set = of_property("Word", flags);
  if (lower == 'h') set = of_pattern(horizontal_space);
  if (lower == 'v') set = of_pattern(vertical_space);
  if (set && letter != lower) set->negate();
  return set;
}

CharacterSet CharacterSet::of_property(std::string_view name, const RegexFlags& flags) {
  const auto is_plain = [](char c) {
    return c > 0 && (u_isalnum(c) != 0 || c == '_' || c == '=' || c == ' ' || c == '-');
  };
  if (!std::ranges::all_of(name, is_plain)) throw Error("there is no class of characters {}", quote(name));
  if (name.starts_with("In")) return of_pattern(fmt::format("\\p{{Block={}}}", name.substr(2)));

  const bool has_prefix = name.starts_with("Is");
  if (has_prefix) name.remove_prefix(2);
  const bool is_unicode = has_prefix || flags.unicode_classes;
  const auto* named = std::ranges::find(named_sets, name, &NamedSet::name);
  if (flags.ignores_case && names_a_case(name)) {
    if (named != named_sets.end() && !named->unicode.empty() && !is_unicode) return of_pattern("[a-zA-Z]");
    return of_pattern(name.size() == 2 ? R"(\p{LC})" : R"(\p{Cased})");
  }
  if (named != named_sets.end())
    return of_pattern(is_unicode && !named->unicode.empty() ? named->unicode : named->ascii);
  if (!has_prefix && !is_category(name) && name != "LC" && name.find('=') == std::string_view::npos) {
    throw Error("there is no class of characters {}: a script goes by Is and its name, as in IsLatin", quote(name));
  }
  const std::string spelled = fmt::format("\\p{{{}}}", name);
  CharacterSet set = of_pattern(spelled);
  if (is_category(name)) set.brief_ = spelled;
  return set;
}

void CharacterSet::add(const CharacterSet& other) {
  if (members_.isEmpty() != 0) {
    *this = other;
    return;
  }
  members_.addAll(other.members_);
  if (brief_ && other.brief_ && !is_brief_negated_ && !other.is_brief_negated_) {
    *brief_ += *other.brief_;
  } else {
    brief_.reset();
  }
}

void CharacterSet::intersect(const CharacterSet& other) {
  members_.retainAll(other.members_);
  brief_.reset();
}

void CharacterSet::negate() {
  members_.complement();
  is_brief_negated_ = !is_brief_negated_;
}

std::string CharacterSet::spelling() const {
  const std::string ranges = spelled_ranges(members_);
  if (ranges.empty()) return "[^\\x{0}-\\x{10ffff}]";
  if (brief_ && !brief_->empty() && brief_->size() < ranges.size()) {
    return fmt::format("[{}{}]", is_brief_negated_ ? "^" : "", *brief_);
  }
  return fmt::format("[{}]", ranges);
}

std::string CharacterSet::ascii_spelling() const {
  icu::UnicodeSet inside(0, 0x7F);
  icu::UnicodeSet outside(0, 0x7F);
  inside.retainAll(members_);
  outside.removeAll(members_);
  if (inside.isEmpty() != 0) return "\\x{80}";
  if (outside.isEmpty() != 0) return ".";
  // What becomes of the other bytes does not matter, so the form with fewer ranges to compare is taken.
  if (outside.getRangeCount() < inside.getRangeCount()) return fmt::format("[^{}]", spelled_ranges(outside));
  return fmt::format("[{}]", spelled_ranges(inside));
}

}  // namespace sluice::regex
