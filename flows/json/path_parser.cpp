#include <array>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/json/path_parser.hpp>
#include <sluice/flows/json/reader.hpp>

namespace sluice::json {
namespace {

using Type = PathSegment::Type;

struct NamedFunction {
  std::string_view name;
  PathFunction function;
};

constexpr auto functions = std::to_array<NamedFunction>({
    {"min", PathFunction::min},
    {"max", PathFunction::max},
    {"sum", PathFunction::sum},
    {"avg", PathFunction::avg},
    {"stddev", PathFunction::stddev},
    {"length", PathFunction::length},
    {"size", PathFunction::length},
    {"keys", PathFunction::keys},
    {"concat", PathFunction::concat},
    {"append", PathFunction::append},
    {"first", PathFunction::first},
    {"last", PathFunction::last},
    {"index", PathFunction::index},
});

/// A function at the end of a path that starts with a deep scan takes all matches at once: `$..a.sum()` stands for
/// `$.sum($..a)`.
void gather_scan_for_function(PathSyntax& path) {
  std::vector<PathSegment>& segments = path.segments;
  if (segments.size() < 2 || !segments.front().is_deep || segments.back().type != Type::function) return;
  PathSegment function = std::move(segments.back());
  segments.pop_back();
  if (function.function == PathFunction::length) segments.push_back({.type = Type::wildcard});
  function.arguments = {Operand{.path = path}};
  segments = {std::move(function)};
}

}  // namespace

PathSyntax parse_path(std::string_view text) { return PathParser(trim(text)).whole_path(); }

void PathParser::DepthGuard::deepen() {
  if (++parser_.depth_ > max_depth) parser_.fail(fmt::format("it has more than {} steps and levels", max_depth));
}

std::string_view PathParser::run_to(std::size_t end) {
  const std::string_view run = text_.substr(at_, end - at_);
  at_ += run.size();
  return run;
}

bool PathParser::take(std::string_view token) {
  skip_spaces();
  if (!text_.substr(at_).starts_with(token)) return false;
  at_ += token.size();
  return true;
}

void PathParser::expect(std::string_view token) {
  if (!take(token)) fail(fmt::format("{} is missing", token));
}

void PathParser::fail(std::string_view problem) const {
  throw Error("it is not a valid JSON path at column {}: {}", at_ + 1, problem);
}

PathSyntax PathParser::whole_path() {
  PathSyntax whole;
  if (peek() == '$' || peek() == '@') {
    whole = path(false);
  } else {
    segments(whole, false, true);
  }
  if (at_ < text_.size()) fail(peek() == ' ' ? "write a name with a space as ['my name']" : ". or [ is missing");
  return whole;
}

PathSyntax PathParser::path(bool is_inner) {
  PathSyntax path{.is_relative = text_[at_++] == '@' && is_inner};
  segments(path, is_inner, false);
  return path;
}

void PathParser::segments(PathSyntax& path, bool is_inner, bool implies_dot) {
  for (DepthGuard depth_guard(*this); implies_dot || peek() == '.' || peek() == '['; depth_guard.deepen()) {
    const std::size_t dots = run_of(".").size() + (std::exchange(implies_dot, false) ? 1 : 0);
    if (dots > 2) fail("there are too many dots");
    PathSegment segment = peek() == '[' ? bracketed() : dotted(is_inner);
    segment.is_deep = dots == 2;
    if (segment.is_deep && segment.type == Type::function) fail("a function cannot follow two dots");
    path.segments.push_back(std::move(segment));
  }
  gather_scan_for_function(path);
}

PathSegment PathParser::dotted(bool is_inner) {
  const std::string_view name = run_until(is_inner ? ".[( \t\r\n),<>=~!&|" : ".[( ");
  if (name.empty()) fail("a name is missing");
  if (name == "*") return {.type = Type::wildcard};
  if (peek() == '(') return call(name);
  return {.type = Type::names, .names = {std::string(name)}};
}

PathSegment PathParser::call(std::string_view name) {
  const auto known = std::ranges::find(functions, name, &NamedFunction::name);
  if (known == functions.end()) {
    fail(fmt::format("there is no function {}: {}", quote(name), suggest(name, names_of(functions))));
  }
  PathSegment segment{.type = Type::function, .function = known->function};
  expect("(");
  if (take(")")) return segment;
  do {
    segment.arguments.push_back(operand());
  } while (take(","));
  expect(")");
  return segment;
}

PathSegment PathParser::bracketed() {
  PathSegment segment;
  expect("[");
  if (take("*")) {
    segment.type = Type::wildcard;
  } else if (take("?")) {
    segment.type = Type::filter;
    expect("(");
    segment.conditions.push_back(junction(Condition::Test::some));
    expect(")");
  } else if (at_quote()) {
    segment.type = Type::names;
    do {
      segment.names.push_back(quoted());
    } while (take(","));
  } else {
    numbered(segment);
  }
  expect("]");
  return segment;
}

void PathParser::numbered(PathSegment& segment) {
  std::optional<std::int64_t> number = integer();
  if (take(":")) {
    segment.type = Type::slice;
    segment.from = number;
    segment.to = integer();
    if (!segment.from && !segment.to) fail("a slice needs a start or an end");
    // Jayway's JsonPath reads a step, and does not use it.
    if (take(":")) integer();
    return;
  }
  segment.type = Type::indices;
  for (;; number = integer()) {
    if (!number) fail("an index, a quoted name, * or a filter is missing");
    segment.indices.push_back(*number);
    if (!take(",")) return;
  }
}

std::optional<std::int64_t> PathParser::integer() {
  skip_spaces();
  const std::string_view digits = run_of("-0123456789");
  if (digits.empty()) return std::nullopt;
  const std::optional<std::int64_t> number = parse_integer(digits);
  if (!number || *number < INT32_MIN || *number > INT32_MAX) fail("this is not an index");
  return number;
}

std::string PathParser::quoted() {
  skip_spaces();
  if (!at_quote()) fail("a quote is missing");
  const char mark = text_[at_++];
  std::string text;
  for (;;) {
    text += run_until(mark == '"' ? "\"\\" : "'\\");
    if (at_ + (peek() == mark ? 0 : 1) >= text_.size()) fail("the closing quote is missing");
    if (text_[at_++] == mark) return text;
    if (std::string_view("bfnrtu").find(peek()) == std::string_view::npos) {
      text += text_[at_++];
      continue;
    }
    // Escapes of code units are read together, since two may be one character.
    const std::size_t start = at_ - 1;
    std::size_t end = peek() == 'u' ? start : start + 2;
    while (end < text_.size() && text_.substr(end).starts_with("\\u")) end += 6;
    at_ = start;
    try {
      text += parse(fmt::format("\"{}\"", run_to(end))).text();
    } catch (const ParseError&) {
      fail("this escape is not valid");
    }
  }
}

}  // namespace sluice::json
