#include <algorithm>
#include <array>

#include <unicode/normalizer2.h>
#include <unicode/uchar.h>

#include <sluice/flows/base/icu.hpp>
#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/regex/pattern_reader.hpp>
#include <sluice/flows/regex/translation.hpp>

namespace sluice::regex {
namespace {

constexpr std::size_t max_translation_bytes = 4 << 20;
/// Both engines need a greatest length for a look-behind, which Java does not.
constexpr std::size_t max_repeats_behind = 200;

// In these, `%` stands for the line ends beyond ASCII. The two halves of a CRLF are one line end.
constexpr std::string_view not_line_end = R"([^\n\r%])";
constexpr std::string_view line_start = R"((?:(?<![^\n\r%])(?!(?<=\r)\n)(?!\z)))";
constexpr std::string_view line_end = R"((?=(?<!\r)\n|[\r%]|\z))";
constexpr std::string_view last_line_end = R"((?=\z|(?:\r\n|(?<!\r)\n|[\r%])\z))";
constexpr std::string_view unicode_word = R"([\p{L}\p{Nl}\p{M}\p{Nd}\p{Pc}])";

bool is_digit(char c) { return c >= '0' && c <= '9'; }

std::string bounded(std::string_view count) {
  if (count == "*") count = "{0,}";
  if (count == "+") count = "{1,}";
  if (!count.ends_with(",}")) return std::string(count);
  return fmt::format("{}{}}}", count.substr(0, count.size() - 1), max_repeats_behind);
}

class Translator {
 public:
  Translator(std::string_view java, RegexFlags flags, Subject subject)
      : is_ascii_(subject == Subject::ascii), flags_(flags), in_(java, flags_) {}

  Translation run() {
    while (!in_.at_end()) {
      step();
      if (result_.pattern.size() > max_translation_bytes) throw Error("it is too long");
    }
    if (!outer_flags_.empty()) throw Error("its parentheses do not pair up");
    return std::move(result_);
  }

 private:
  void step() {
    if (in_.skip("(")) return open_group();
    if (in_.skip(")")) return close_group();
    if (in_.skip("|")) return write("|", false);
    if (in_.at("*") || in_.at("+") || in_.at("?") || in_.at("{")) return repeat();
    if (in_.skip("[")) return write(spelling(in_.take_class()));
    if (in_.skip(".")) return write(flags_.dot_matches_all ? "." : flags_.unix_lines ? "[^\\n]" : not_line_end);
    if (const std::string found = anchor(); !found.empty()) return write(found);
    if (const std::size_t group = back_reference(); group > 0) {
      return write(fmt::format("(?{}:\\{})", flags_.ignores_case ? "i" : "", group));
    }
    const auto atom = in_.take_atom();
    const auto* set = std::get_if<CharacterSet>(&atom);
    write(set != nullptr ? spelling(*set) : literal(std::get<UChar32>(atom)));
  }

  void write(std::string_view piece, bool can_repeat = true) {
    for (const char c : piece) {
      if (c != '%') {
        result_.pattern += c;
      } else if (!is_ascii_) {
        result_.pattern += R"(\x{85}\x{2028}\x{2029})";
      }
    }
    can_repeat_ = can_repeat;
  }

  std::string spelling(const CharacterSet& set) const { return is_ascii_ ? set.ascii_spelling() : set.spelling(); }

  std::string character(UChar32 character) const {
    const bool is_plain = is_ascii_ ? character < 0x80 : !U_IS_SURROGATE(character);
    if (!flags_.ignores_case && is_plain) return fmt::format("\\x{{{:x}}}", character);
    return spelling(CharacterSet::range(character, character, flags_));
  }

  std::string literal(UChar32 whole) const {
    UErrorCode status = U_ZERO_ERROR;
    icu::UnicodeString parts;
    if (!flags_.canonical_equivalence ||
        icu::Normalizer2::getNFDInstance(status)->getDecomposition(whole, parts) == 0) {
      return character(whole);
    }
    std::string apart;
    for (std::int32_t i = 0; i < parts.length(); i = parts.moveIndex32(i, 1)) apart += character(parts.char32At(i));
    return fmt::format("(?:{}|{})", character(whole), apart);
  }

  /// Also `\R` and `\X`. Empty if none comes next.
  std::string anchor() {
    const bool is_unix = flags_.unix_lines;
    if (flags_.multiline && in_.skip("^")) return std::string(is_unix ? R"((?:(?<![^\n])(?!\z)))" : line_start);
    if (flags_.multiline && in_.skip("$")) return std::string(is_unix ? R"((?=\n|\z))" : line_end);
    if (in_.skip("^") || in_.skip("\\A")) return "(?:\\A)";
    if (in_.skip("$") || in_.skip("\\Z")) return std::string(is_unix ? R"((?=\n?\z))" : last_line_end);
    if (flags_.unicode_classes && in_.skip("\\b"))
      return fmt::format("(?:(?<={0})(?!{0})|(?<!{0})(?={0}))", unicode_word);
    if (flags_.unicode_classes && in_.skip("\\B"))
      return fmt::format("(?:(?<={0})(?={0})|(?<!{0})(?!{0}))", unicode_word);
    result_.has_start_anchor = result_.has_start_anchor || in_.at("\\G");
    for (const std::string_view same : {"\\z", "\\b", "\\B", "\\G", "\\R", "\\X"}) {
      if (in_.skip(same)) return fmt::format("(?:{})", same);
    }
    return {};
  }

  /// The group's number, or 0 if none comes next.
  std::size_t back_reference() {
    const std::vector<std::string>& groups = result_.groups;
    if (in_.skip("\\k<")) {
      const std::string_view name = in_.take_until('>');
      const auto found = std::ranges::find(groups, name);
      if (name.empty() || found == groups.end()) throw Error("there is no group named {}", quote(name));
      return static_cast<std::size_t>(found - groups.begin()) + 1;
    }
    if (in_.rest().size() < 2 || !in_.at("\\") || !is_digit(in_.rest()[1]) || in_.at("\\0")) return 0;
    in_.take();
    auto number = static_cast<std::size_t>(in_.take() - '0');
    // Further digits count while they name a group that has begun.
    while (!in_.rest().empty() && is_digit(in_.rest().front())) {
      const std::size_t longer = number * 10 + static_cast<std::size_t>(in_.rest().front() - '0');
      if (longer > groups.size()) break;
      number = longer;
      in_.take();
    }
    return number;
  }

  void repeat() {
    std::string count(1, static_cast<char>(in_.take()));
    if (count == "{") {
      const std::string_view inside = in_.rest().substr(0, in_.rest().find_first_not_of("0123456789,"));
      if (inside.empty() || inside.front() == ',' || std::ranges::count(inside, ',') > 1 ||
          !in_.rest().substr(inside.size()).starts_with('}')) {
        throw Error("a { does not begin a repeat count such as {2,5}: write \\{ for a plain one");
      }
      count = fmt::format("{{{}}}", in_.take_until('}'));
    } else if (!can_repeat_) {
      throw Error("a special character such as *, + or ? is out of place (.* matches any text)");
    }
    if (behind_depth_ > 0) count = bounded(count);
    if (in_.at("?") || in_.at("+")) count += static_cast<char>(in_.take());
    // Java takes a count with nothing before it to repeat the empty text.
    write(can_repeat_ ? count : "", false);
  }

  void open_group() {
    outer_flags_.push_back(flags_);
    if (behind_depth_ == 0 && (in_.at("?<=") || in_.at("?<!"))) behind_depth_ = outer_flags_.size();
    for (const std::string_view kind : {"?:", "?=", "?!", "?>", "?<=", "?<!"}) {
      if (in_.skip(kind)) return write(fmt::format("({}", kind), false);
    }
    if (in_.skip("?<")) {
      result_.groups.push_back(group_name());
    } else if (in_.skip("?")) {
      return change_flags();
    } else {
      result_.groups.emplace_back();
    }
    write("(", false);
  }

  std::string group_name() {
    const std::string_view name = in_.take_until('>');
    if (name.empty() || is_digit(name.front()) ||
        !std::ranges::all_of(name, [](char c) { return c > 0 && u_isalnum(c) != 0; })) {
      throw Error("the name of a group is a letter and then letters or digits, unlike {}", quote(name));
    }
    if (std::ranges::find(result_.groups, name) != result_.groups.end()) {
      throw Error("two groups are named {}", quote(name));
    }
    return std::string(name);
  }

  void change_flags() {
    constexpr std::string_view letters = "imsduUxc";
    const std::array flags{
        &flags_.ignores_case, &flags_.multiline,       &flags_.dot_matches_all, &flags_.unix_lines,
        &flags_.unicode_case, &flags_.unicode_classes, &flags_.comments,        &flags_.canonical_equivalence};
    for (bool is_on = true; !in_.skip(")");) {
      if (in_.skip(":")) return write("(?:", false);
      const UChar32 letter = in_.take();
      const std::size_t index = letter < 0x80 ? letters.find(static_cast<char>(letter)) : letters.size();
      if (letter == '-' && is_on) {
        is_on = false;
      } else if (index < letters.size()) {
        *flags.at(index) = is_on;
      } else {
        throw Error("(? is followed by neither a kind of group nor flags");
      }
    }
    // Without a colon they hold to the end of the enclosing group.
    outer_flags_.pop_back();
    can_repeat_ = false;
  }

  void close_group() {
    if (outer_flags_.empty()) throw Error("its parentheses do not pair up");
    if (behind_depth_ == outer_flags_.size()) behind_depth_ = 0;
    flags_ = outer_flags_.back();
    outer_flags_.pop_back();
    write(")");
  }

  bool is_ascii_;
  RegexFlags flags_;
  PatternReader in_;
  std::vector<RegexFlags> outer_flags_;
  std::size_t behind_depth_ = 0;  ///< of the outermost look-behind that is open, or 0
  bool can_repeat_ = false;
  Translation result_;
};

}  // namespace

Translation translate(std::string_view java, RegexFlags flags, Subject subject) {
  return Translator(java, flags, subject).run();
}

}  // namespace sluice::regex
