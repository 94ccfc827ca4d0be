#include <algorithm>
#include <array>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/java_text.hpp>
#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/expression/characters.hpp>
#include <sluice/flows/records/path/evaluation.hpp>

namespace sluice::records::path {
namespace {

using expression::Scratch;

constexpr auto npos = std::string_view::npos;

std::int64_t integer_argument(const Node& call, std::size_t index, const Context& context) {
  const std::string_view text = context.text(call.operands[index]);
  const std::optional<std::int64_t> number = parse_integer(text);
  if (!number) throw Error("{}() needs a whole number, and got {}", call.function->name, quote(text));
  return *number;
}

/// Nothing if the argument is null.
std::optional<Regex> regex_of(const Node& call, const Context& context) {
  if (call.regex) return call.regex;
  const Value pattern = context.value(call.operands[1]);
  return pattern.is_null() ? std::nullopt : std::optional(Regex(context.text(pattern)));
}

Value substring(const Value& subject, const Node& call, const Context& context) {
  const std::string_view text = context.text(subject);
  const auto size = static_cast<std::int64_t>(utf16_length(text));
  const auto position = [&](std::size_t argument) {
    const std::int64_t given = integer_argument(call, argument, context);
    return given < 0 ? size + 1 + given : std::min(given, size);
  };
  const std::int64_t begin = position(1);
  const std::int64_t end = position(2);
  if (begin < 0 || end <= begin) return Value::string("");
  Scratch scratch;
  return context.string(expression::utf16_slice(text, begin, end, scratch).text());
}

template <bool takes_after, bool goes_by_last>
Value cut(const Value& subject, const Node& call, const Context& context) {
  const std::string_view text = context.text(subject);
  const std::string_view part = context.text(call.operands[1]);
  const std::size_t at = goes_by_last ? text.rfind(part) : find_bytes(text, part);
  if (part.empty() || at == npos) return subject;
  return Value::string(takes_after ? text.substr(at + part.size()) : text.substr(0, at));
}

Value replace(const Value& subject, const Node& call, const Context& context) {
  std::string_view rest = context.text(subject);
  const Value sought = context.value(call.operands[1]);
  const Value substitute = context.value(call.operands[2]);
  if (sought.is_null() || substitute.is_null()) return subject;
  const std::string_view part = context.text(sought);
  const std::string_view replacement = context.text(substitute);
  std::string result(part.empty() ? replacement : "");
  while (!rest.empty()) {
    const std::size_t at = part.empty() ? first_character(rest).size() : find_bytes(rest, part);
    if (at == npos) break;
    result.append(rest.substr(0, at)).append(replacement);
    expression::check_text_size(result.size());
    rest.remove_prefix(at + part.size());
  }
  return context.string(result.append(rest));
}

Value replace_regex(const Value& subject, const Node& call, const Context& context) {
  const std::string_view text = context.text(subject);
  const Value substitute = context.value(call.operands[2]);
  const std::optional<Regex> regex = regex_of(call, context);
  if (!regex || substitute.is_null()) return subject;
  const std::string_view replacement = context.text(substitute);
  std::string result;
  std::size_t done = 0;
  for (Matcher matcher(*regex, text); matcher.find(); done = matcher.end()) {
    result += text.substr(done, matcher.begin() - done);
    matcher.expand(replacement, result);
    expression::check_text_size(result.size());
  }
  return context.string(result.append(text.substr(done)));
}

template <auto change>
Value recase(const Value& subject, const Node& /*call*/, const Context& context) {
  Scratch scratch;
  return context.string(change(context.text(subject), scratch).text());
}

Value trimmed(const Value& subject, const Node& /*call*/, const Context& context) {
  return Value::string(trim(context.text(subject)));
}

template <bool pads_left>
Value pad(const Value& subject, const Node& call, const Context& context) {
  const std::string_view text = context.text(subject);
  std::string_view filler = call.operands.size() > 2 ? context.text(call.operands[2]) : "";
  if (filler.empty()) filler = "_";
  const std::int64_t width = integer_argument(call, 1, context);
  const auto size = static_cast<std::int64_t>(utf16_length(text));
  if (subject.is_null() || width <= size) return subject;
  const auto missing = static_cast<std::size_t>(width - size);
  expression::check_text_size(missing);
  std::string padding;
  const std::size_t filler_size = std::max<std::size_t>(utf16_length(filler), 1);
  for (std::size_t made = 0; made < missing; made += filler_size) padding += filler;
  Scratch scratch;
  const std::string_view fitted = expression::utf16_slice(padding, 0, missing, scratch).text();
  return context.string((pads_left ? scratch.join(fitted, text) : scratch.join(text, fitted)).text());
}

Matches joined(std::span<const Node> parts, std::string_view separator, bool opens_arrays, const Context& context) {
  std::string result;
  std::string_view before;
  const auto add = [&](const auto& self, const Value& value) -> void {
    if (opens_arrays && value.kind() == Kind::array) {
      for (const Value& element : value.elements()) self(self, element);
      return;
    }
    result.append(std::exchange(before, separator)).append(value.is_null() ? "null" : context.text(value));
    expression::check_text_size(result.size());
  };
  for (const Node& part : parts) {
    for (const Match* match : context.evaluate(part)) add(add, match->value);
  }
  return context.only(context.string(result));
}

Matches concat(const Node& call, const Context& context) { return joined(call.operands, "", false, context); }

Matches join(const Node& call, const Context& context) {
  return joined(std::span(call.operands).subspan(1), context.text(call.operands.front()), true, context);
}

template <auto test>
Value search(const Value& subject, const Node& call, const Context& context) {
  const Value part = context.value(call.operands[1]);
  return Value::boolean(!subject.is_null() && !part.is_null() && test(context.text(subject), context.text(part)));
}

bool contains(std::string_view text, std::string_view part) { return find_bytes(text, part) != npos; }
bool starts_with(std::string_view text, std::string_view part) { return text.starts_with(part); }
bool ends_with(std::string_view text, std::string_view part) { return text.ends_with(part); }

template <auto test>
Value match_regex(const Value& subject, const Node& call, const Context& context) {
  const std::optional<Regex> regex = regex_of(call, context);
  return Value::boolean(regex && !subject.is_null() && (*regex.*test)(context.text(subject)));
}

Value is_empty(const Value& subject, const Node& /*call*/, const Context& context) {
  return Value::boolean(context.text(subject).empty());
}

Value is_blank(const Value& subject, const Node& /*call*/, const Context& context) {
  return Value::boolean(trim(context.text(subject)).empty());
}

using enum Function::Role;
constexpr auto takes_regex = Function::Argument::regex;

constexpr auto functions = std::to_array<Function>({
    {"substring", 3, 3, substring, nullptr, skips_nulls},
    {"substringAfter", 2, 2, cut<true, false>, nullptr, skips_nulls},
    {"substringAfterLast", 2, 2, cut<true, true>, nullptr, skips_nulls},
    {"substringBefore", 2, 2, cut<false, false>, nullptr, skips_nulls},
    {"substringBeforeLast", 2, 2, cut<false, true>, nullptr, skips_nulls},
    {"replace", 3, 3, replace, nullptr, skips_nulls},
    {"replaceRegex", 3, 3, replace_regex, nullptr, skips_nulls, takes_regex},
    {"toUpperCase", 1, 1, recase<expression::upper_case>},
    {"toLowerCase", 1, 1, recase<expression::lower_case>},
    {"trim", 1, 1, trimmed},
    {"padLeft", 2, 3, pad<true>},
    {"padRight", 2, 3, pad<false>},
    {"concat", 1, Function::any_number, nullptr, concat},
    {"join", 2, Function::any_number, nullptr, join},
    {"contains", 2, 2, search<contains>, nullptr, condition},
    {"startsWith", 2, 2, search<starts_with>, nullptr, condition},
    {"endsWith", 2, 2, search<ends_with>, nullptr, condition},
    {"matchesRegex", 2, 2, match_regex<&Regex::matches>, nullptr, condition, takes_regex},
    {"containsRegex", 2, 2, match_regex<&Regex::is_found_in>, nullptr, condition, takes_regex},
    {"isEmpty", 1, 1, is_empty, nullptr, condition},
    {"isBlank", 1, 1, is_blank, nullptr, condition},
});

}  // namespace

std::span<const Function> text_functions() { return functions; }

}  // namespace sluice::records::path
