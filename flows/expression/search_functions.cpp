#include <sluice/flows/base/java_text.hpp>
#include <sluice/flows/expression/evaluation.hpp>

namespace sluice::expression {
namespace {

using enum Type;

constexpr std::size_t nowhere = std::string_view::npos;
constexpr Value gives_minus_one = Value::of(std::int64_t{-1});

enum class Match { first, last };
enum class Side { before, after };

std::size_t locate(std::string_view subject, std::string_view part, Match match) {
  return match == Match::first ? find_bytes(subject, part) : subject.rfind(part);
}

Value starts_with(Value subject, const Arguments& arguments) {
  const Value part = arguments[0];
  return Value::of(!part.is_null() && subject.text().starts_with(part.text()));
}

Value ends_with(Value subject, const Arguments& arguments) {
  const Value part = arguments[0];
  return Value::of(!part.is_null() && subject.text().ends_with(part.text()));
}

Value contains(Value subject, const Arguments& arguments) {
  const Value part = arguments[0];
  return Value::of(!part.is_null() && find_bytes(subject.text(), part.text()) != nowhere);
}

template <Match match>
Value index_of(Value subject, const Arguments& arguments) {
  const std::size_t at = locate(subject.text(), arguments.required(0).text(), match);
  if (at == nowhere) return gives_minus_one;
  return Value::of(static_cast<std::int64_t>(utf16_length(subject.text().substr(0, at))));
}

template <Side side, Match match>
Value cut(Value subject, const Arguments& arguments) {
  // NiFi ignores a null separator when it looks for the first, and fails when it looks for the last.
  const std::string_view separator = (match == Match::first ? arguments[0] : arguments.required(0)).text();
  const std::size_t at = separator.empty() ? nowhere : locate(subject.text(), separator, match);
  if (at == nowhere) return subject;
  return Value::of(side == Side::before ? subject.text().substr(0, at) : subject.text().substr(at + separator.size()));
}

constexpr auto functions = std::to_array<Function>({
    {"startsWith", text, {text}, boolean, starts_with, gives_false},
    {"endsWith", text, {text}, boolean, ends_with, gives_false},
    {"contains", text, {text}, boolean, contains, gives_false},
    {"indexOf", text, {text}, whole, index_of<Match::first>, gives_minus_one},
    {"lastIndexOf", text, {text}, whole, index_of<Match::last>, gives_minus_one},
    {"substringBefore", text, {text}, text, cut<Side::before, Match::first>, gives_empty},
    {"substringBeforeLast", text, {text}, text, cut<Side::before, Match::last>, gives_empty},
    {"substringAfter", text, {text}, text, cut<Side::after, Match::first>, gives_empty},
    {"substringAfterLast", text, {text}, text, cut<Side::after, Match::last>, gives_empty},
});

}  // namespace

std::span<const Function> search_functions() { return functions; }

}  // namespace sluice::expression
