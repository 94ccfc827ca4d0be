// Compiles patterns and formats by them. date_parsing.cpp parses by them.

#include <algorithm>
#include <charconv>
#include <utility>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/time/date_pattern.hpp>
#include <sluice/flows/time/pattern_item.hpp>

namespace sluice::time {
namespace {

using Kind = PatternItem::Kind;
using NameStyle = TimeZone::NameStyle;

constexpr std::size_t max_pattern_bytes = 1000;

/// A letter that stands for a field.
struct Letter {
  char letter;
  Field field;
  std::size_t most_repeats;
  std::size_t named_from = 99;  ///< this many repeats or more give a name
};

constexpr auto letters = std::to_array<Letter>({
    {'G', Field::era, 5, 1},
    {'u', Field::year, 19},
    {'y', Field::year_of_era, 19},
    {'Y', Field::week_year, 19},
    {'Q', Field::quarter, 5, 3},
    {'q', Field::quarter, 5, 3},
    {'M', Field::month, 5, 3},
    {'L', Field::month, 5, 3},
    {'w', Field::week, 2},
    {'W', Field::week_of_month, 1},
    {'F', Field::aligned_week, 1},
    {'d', Field::day, 2},
    {'D', Field::day_of_year, 3},
    {'E', Field::weekday, 5, 1},
    {'e', Field::weekday, 5, 3},
    {'c', Field::weekday, 5, 3},
    {'g', Field::julian_day, 19},
    {'a', Field::half_day, 1, 1},
    {'B', Field::day_period, 5, 1},
    {'H', Field::hour, 2},
    {'k', Field::hour_from_1, 2},
    {'K', Field::half_day_hour, 2},
    {'h', Field::half_day_hour_from_1, 2},
    {'m', Field::minute, 2},
    {'s', Field::second, 2},
    {'S', Field::nano, 9},
    {'n', Field::nano, 19},
    {'A', Field::milli_of_day, 19},
    {'N', Field::nano_of_day, 19},
});

PatternItem field_item(const Letter& letter, std::size_t count) {
  const Field field = letter.field;
  if (count >= letter.named_from) {
    return {.kind = Kind::name,
            .field = field,
            .length = count < 4    ? NameLength::brief
                      : count == 4 ? NameLength::full
                                   : NameLength::narrow};
  }
  if (letter.letter == 'S') return {Kind::fraction, field, count, count};
  const bool is_year = field == Field::year || field == Field::year_of_era || field == Field::week_year;
  if (is_year && count == 2) return {Kind::short_year, field, 2, 2};
  if (field == Field::day_of_year && count > 1) return {Kind::number, field, count, 3};
  const bool is_fixed = count == 2 && letter.most_repeats <= 5;
  return {Kind::number, field, count, is_fixed ? count : 19, is_year && count >= 4};
}

PatternItem letter_item(char letter, std::size_t count) {
  const auto* found = std::ranges::find(letters, letter, &Letter::letter);
  if (found != letters.end() && count <= found->most_repeats) return field_item(*found, count);
  const auto layout = static_cast<OffsetLayout>(std::min<std::size_t>(count, 5));
  if ((letter == 'X' || letter == 'x') && count <= 5)
    return {.kind = Kind::offset, .layout = layout, .text = letter == 'X' ? "Z" : ""};
  if (letter == 'Z' && count < 4) return {.kind = Kind::offset, .layout = OffsetLayout::plain};
  if (letter == 'Z' && count == 5) return {.kind = Kind::offset, .layout = layout, .text = "Z"};
  if ((letter == 'Z' || letter == 'O') && count == 4)
    return {.kind = Kind::gmt_offset, .layout = OffsetLayout::colon_seconds};
  if (letter == 'O' && count == 1) return {.kind = Kind::gmt_offset, .layout = OffsetLayout::unpadded_hours};
  if (letter == 'V' && count == 2) return {.kind = Kind::zone, .style = NameStyle::id};
  if (letter == 'z' && count <= 4) return {.kind = Kind::zone, .style = count < 4 ? NameStyle::brief : NameStyle::full};
  if (letter == 'v' && count == 1) return {.kind = Kind::zone, .style = NameStyle::brief_generic};
  if (letter == 'v' && count == 4) return {.kind = Kind::zone, .style = NameStyle::full_generic};
  throw Error("{} stands for nothing: put plain text in single quotes", quote(std::string(count, letter)));
}

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

/// After the opening quote.
std::string take_quoted(std::string_view& pattern) {
  std::string text;
  for (;; pattern.remove_prefix(1)) {
    const std::size_t end = pattern.find('\'');
    if (end == std::string_view::npos) throw Error("a ' is never closed: write '' for a plain one");
    text += pattern.substr(0, end);
    pattern.remove_prefix(end + 1);
    if (!pattern.starts_with('\'')) return text.empty() ? "'" : text;
    text += '\'';
  }
}

/// In `yyyyMMdd`, the year must leave four digits to the others.
void reserve_digits(std::vector<PatternItem>& items) {
  PatternItem* first = nullptr;
  for (PatternItem& item : items) {
    if (!item.has_digits() || item.padding > 0) {
      first = nullptr;
    } else if (first != nullptr && item.least == item.most) {
      item.abuts = true;
      first->abuts = first->least == first->most;
      first->reserved += item.most;
    } else {
      if (first != nullptr) first->abuts = first->least == first->most;
      first = &item;
    }
  }
}

std::vector<PatternItem> compile(std::string_view pattern) {
  if (pattern.size() > max_pattern_bytes) throw Error("it may be at most {} bytes long", max_pattern_bytes);
  std::vector<PatternItem> items;
  std::size_t open_sections = 0;
  std::size_t padding = 0;
  while (!pattern.empty()) {
    const char c = pattern.front();
    const std::size_t count = is_letter(c) ? std::min(pattern.find_first_not_of(c), pattern.size()) : 1;
    pattern.remove_prefix(count);
    if (c == 'p' && !pattern.empty() && is_letter(pattern.front())) {
      padding = count;
    } else if (is_letter(c)) {
      items.push_back(letter_item(c, count));
      items.back().padding = std::exchange(padding, 0);
    } else if (c == '[') {
      ++open_sections;
      items.push_back({Kind::optional});
    } else if (c == ']' && open_sections > 0) {
      --open_sections;
      items.push_back({Kind::end});
    } else if (c == ']' || c == '{' || c == '}' || c == '#') {
      throw Error("a plain {} goes in single quotes", c);
    } else {
      items.push_back({.text = c == '\'' ? take_quoted(pattern) : std::string(1, c)});
    }
  }
  items.resize(items.size() + open_sections, {Kind::end});
  reserve_digits(items);
  return items;
}

void append_number(std::int64_t value, std::size_t least, bool marks_excess, std::string& out) {
  if (least == 2 && value >= 0 && value < 100) {
    out += static_cast<char>('0' + value / 10);
    out += static_cast<char>('0' + value % 10);
    return;
  }
  std::array<char, 20> digits{};
  const auto size =
      static_cast<std::size_t>(std::to_chars(digits.begin(), digits.end(), std::abs(value)).ptr - digits.data());
  if (value < 0 || (marks_excess && size > least)) out += value < 0 ? '-' : '+';
  for (std::size_t i = size; i < least; ++i) out += '0';
  for (std::size_t i = 0; i < size; ++i) out += digits[i];
}

}  // namespace

std::vector<PatternItem> compile_pattern(std::string_view pattern) {
  try {
    return compile(pattern);
  } catch (const Error& error) {
    throw Error("{} is no date pattern: {}", quote(pattern), error.what());
  }
}

DatePattern::DatePattern(std::string_view pattern)
    : items_(std::make_shared<std::vector<PatternItem>>(compile_pattern(pattern))) {}

void DatePattern::format(Instant moment, const TimeZone& zone, std::string& out) const {
  const std::int32_t offset = zone.offset_at(moment);
  const LocalTime time(moment.seconds + offset, moment.nanos);
  for (const PatternItem& item : *items_) {
    const std::size_t start = out.size();
    switch (item.kind) {
      case Kind::literal:
        for (const char c : item.text) out += c;
        break;
      case Kind::number:
        append_number(time.get(item.field), item.least, item.marks_excess, out);
        break;
      case Kind::short_year:
        append_number(std::abs(time.get(item.field)) % 100, 2, false, out);
        break;
      case Kind::fraction:
        append_number(moment.nanos, 9, false, out);
        out.resize(start + item.most);
        break;
      case Kind::name:
        out += value_names(item.field,
                           item.length)[static_cast<std::size_t>(time.get(item.field) - first_value(item.field))];
        break;
      case Kind::offset:
        if (offset == 0) out += item.text;
        if (out.size() == start) append_offset(offset, item.layout, out);
        break;
      case Kind::gmt_offset:
        out += "GMT";
        if (offset != 0) append_offset(offset, item.layout, out);
        break;
      case Kind::zone:
        out += zone.name(item.style, moment);
        break;
      case Kind::optional:
      case Kind::end:
        break;
    }
    if (out.size() - start < item.padding) out.insert(start, item.padding - (out.size() - start), ' ');
  }
}

std::string DatePattern::format(Instant moment, const TimeZone& zone) const {
  std::string text;
  format(moment, zone, text);
  return text;
}

}  // namespace sluice::time
