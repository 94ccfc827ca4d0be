#include <algorithm>
#include <charconv>

#include <fmt/format.h>
#include <libxml/HTMLparser.h>
#include <unicode/utf16.h>

#include <sluice/flows/base/icu.hpp>
#include <sluice/flows/base/pooled.hpp>
#include <sluice/flows/expression/csv_field.hpp>
#include <sluice/flows/expression/evaluation.hpp>

namespace sluice::expression {
namespace {

using enum Type;

enum class Markup { xml, html3, html4 };

constexpr std::string_view json_letters = "bfnrt";
constexpr std::string_view json_controls = "\b\f\n\r\t";

/// `escape` appends what stands for a character, or returns false to leave it as it is.
template <bool (*escape)(UChar32, std::string&)>
Value escaped(Value subject, const Arguments& arguments) {
  const auto is_special = [](char c) {
    return c < ' ' || c > '~' || c == '"' || c == '\\' || c == '/' || c == '&' || c == '\'' || c == '<' || c == '>';
  };
  const Pooled<std::string> result;
  for (std::string_view rest = subject.text();;) {
    auto position = static_cast<std::size_t>(std::ranges::find_if(rest, is_special) - rest.begin());
    if (position == rest.size()) return arguments.scratch().join(*result, rest);
    const std::size_t start = position;
    *result += rest.substr(0, start);
    if (!escape(next_character(rest, position), *result)) *result += rest.substr(start, position - start);
    check_text_size(result->size());
    rest.remove_prefix(position);
  }
}

/// `unescape` is given what follows each `mark`, and removes what it reads.
template <char mark, void (*unescape)(std::string_view&, std::string&)>
Value unescaped(Value subject, const Arguments& arguments) {
  const Pooled<std::string> buffer;
  std::string& result = *buffer;
  std::string_view rest = subject.text();
  for (std::size_t at = 0; (at = rest.find(mark)) != std::string_view::npos;) {
    result += rest.substr(0, at);
    rest.remove_prefix(at + 1);
    unescape(rest, result);
  }
  return arguments.scratch().join(result, rest);
}

/// Nothing unless all of `digits` is a character's number.
std::optional<UChar32> number_of(std::string_view digits, int base) {
  std::uint32_t number = 0;
  const auto [end, status] = std::from_chars(digits.begin(), digits.end(), number, base);
  if (status != std::errc{} || end != digits.end() || number > 0x10FFFF) return std::nullopt;
  return static_cast<UChar32>(number);
}

bool escape_json(UChar32 character, std::string& out) {
  if (character == '"' || character == '\\' || character == '/') out += '\\';
  if (character >= ' ' && character <= '~') return false;
  if (character < 0) character = 0xFFFD;
  const auto end = std::back_inserter(out);
  if (const std::size_t control =
          character < ' ' ? json_controls.find(static_cast<char>(character)) : json_controls.size();
      control < json_controls.size()) {
    fmt::format_to(end, "\\{}", json_letters[control]);
  } else if (character > 0xFFFF) {
    fmt::format_to(end, "\\u{:04X}\\u{:04X}", 0xD7C0 + (character >> 10), 0xDC00 | (character & 0x3FF));
  } else {
    fmt::format_to(end, "\\u{:04X}", character);
  }
  return true;
}

/// From the `u` on.
UChar32 take_utf16_unit(std::string_view& rest) {
  const std::optional<UChar32> unit = rest.size() > 4 ? number_of(rest.substr(1, 4), 16) : std::nullopt;
  if (!unit) throw Error("unescapeJson() found a \\u without four hexadecimal digits");
  rest.remove_prefix(5);
  return *unit;
}

void unescape_json(std::string_view& rest, std::string& out) {
  if (rest.empty()) return;
  if (rest.front() == 'u') {
    UChar32 character = take_utf16_unit(rest);
    if (std::string_view after = rest; U16_IS_LEAD(character) && after.starts_with("\\u")) {
      after.remove_prefix(1);
      if (const UChar32 trail = take_utf16_unit(after); U16_IS_TRAIL(trail)) {
        character = 0x10000 + ((character & 0x3FF) << 10) + (trail & 0x3FF);
        rest = after;
      }
    }
    return append_character(out, character);
  }
  const std::string_view start = rest.substr(0, rest.front() < '4' ? 3 : 2);
  const std::string_view octal = start.substr(0, start.find_first_not_of("01234567"));
  if (const auto character = number_of(octal, 8)) {
    rest.remove_prefix(octal.size());
    return append_character(out, *character);
  }
  const std::size_t control = json_letters.find(rest.front());
  out += control < json_letters.size() ? json_controls[control] : rest.front();
  rest.remove_prefix(1);
}

/// Whether the markup has a name for a character that libxml2's table of HTML 4 has one for.
template <Markup markup>
bool is_named(unsigned character) {
  if (character == '\'') return markup == Markup::xml;
  return character < 0x80 || markup == Markup::html4 || (markup == Markup::html3 && character <= 0xFF);
}

template <Markup markup>
bool escape_markup(UChar32 character, std::string& out) {
  if (markup == Markup::xml) {
    const bool is_space = character == '\t' || character == '\n' || character == '\r';
    // XML 1.0 cannot hold these at all.
    if ((character >= 0 && character < ' ' && !is_space) || character == 0xFFFE || character == 0xFFFF) return true;
    if (character >= 0x7F && character <= 0x9F && character != 0x85) {
      out += fmt::format("&#{};", character);
      return true;
    }
  }
  const bool may_have_name = character > '~' || character == '"' || character == '&' || character == '\'' ||
                             character == '<' || character == '>';
  const htmlEntityDesc* entity = may_have_name ? htmlEntityValueLookup(static_cast<unsigned>(character)) : nullptr;
  if (entity == nullptr || !is_named<markup>(entity->value)) return false;
  out.append("&").append(entity->name).append(";");
  return true;
}

template <Markup markup>
std::optional<UChar32> entity_value(std::string_view name) {
  if (name.starts_with("#x") || name.starts_with("#X")) return number_of(name.substr(2), 16);
  if (name.starts_with('#')) return number_of(name.substr(1), 10);
  const htmlEntityDesc* entity = htmlEntityLookup(reinterpret_cast<const xmlChar*>(std::string(name).c_str()));
  if (entity == nullptr || entity->name != name || !is_named<markup>(entity->value)) return std::nullopt;
  return static_cast<UChar32>(entity->value);
}

template <Markup markup>
void unescape_markup(std::string_view& rest, std::string& out) {
  constexpr std::size_t longest_name = 32;
  const std::size_t end = rest.substr(0, longest_name).find(';');
  const auto character = end == std::string_view::npos ? std::nullopt : entity_value<markup>(rest.substr(0, end));
  append_character(out, character.value_or('&'));
  if (character) rest.remove_prefix(end + 1);
}

template <void (*append)(std::string_view, std::string&)>
Value changed(Value subject, const Arguments& arguments) {
  const Pooled<std::string> result;
  append(subject.text(), *result);
  return arguments.scratch().join(*result);
}

constexpr auto functions = std::to_array<Function>({
    {"escapeJson", text, {}, text, escaped<escape_json>, gives_empty},
    {"escapeXml", text, {}, text, escaped<escape_markup<Markup::xml>>, gives_empty},
    {"escapeHtml3", text, {}, text, escaped<escape_markup<Markup::html3>>, gives_empty},
    {"escapeHtml4", text, {}, text, escaped<escape_markup<Markup::html4>>, gives_empty},
    {"escapeCsv", text, {}, text, changed<append_escaped_csv>, gives_empty},
    {"unescapeJson", text, {}, text, unescaped<'\\', unescape_json>, gives_empty},
    {"unescapeXml", text, {}, text, unescaped<'&', unescape_markup<Markup::xml>>, gives_empty},
    {"unescapeHtml3", text, {}, text, unescaped<'&', unescape_markup<Markup::html3>>, gives_empty},
    {"unescapeHtml4", text, {}, text, unescaped<'&', unescape_markup<Markup::html4>>, gives_empty},
    {"unescapeCsv", text, {}, text, changed<append_unescaped_csv>, gives_empty},
});

}  // namespace

std::span<const Function> escape_functions() { return functions; }

}  // namespace sluice::expression
