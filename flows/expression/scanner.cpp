#include <sluice/flows/base/java_text.hpp>
#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/expression/expression.hpp>
#include <sluice/flows/expression/scanner.hpp>

namespace sluice::expression {

std::string_view Scanner::take(std::size_t bytes) {
  const std::string_view taken = rest().substr(0, bytes);
  position_ += taken.size();
  return taken;
}

bool Scanner::skip(std::string_view expected) {
  if (!at(expected)) return false;
  position_ += expected.size();
  return true;
}

std::size_t Scanner::skip_run(char repeated) { return take(rest().find_first_not_of(repeated)).size(); }

void Scanner::skip_blanks() {
  for (;;) {
    take(rest().find_first_not_of(" \t\r\n"));
    if (!at("#") || at("#{")) return;
    const std::size_t line_end = rest().find('\n');
    if (line_end == std::string_view::npos)
      fail(position_, "this comment hides the closing }: end it with a line break");
    take(line_end);
  }
}

std::string_view Scanner::take_word() { return take(rest().find_first_of("${}()[],:;/*'\" \t\r\n")); }

QuotedString Scanner::take_quoted_string() {
  constexpr std::string_view escapes = "'\"nrt";
  constexpr std::string_view escaped = "'\"\n\r\t";
  const std::size_t start = position_;
  const std::string_view mark = take(1);
  QuotedString quoted;
  while (!skip(mark)) {
    if (at_end()) fail(start, fmt::format("this string has no closing {}", mark));
    if (at("\n") || at("\r") || at("\t")) {
      fail(position_, R"(a string cannot hold a line break or a tab: write \n, \r or \t, or close the string)");
    }
    const std::size_t origin = position_;
    const std::string_view piece = take(at("\\") ? 2 : 1);
    const std::size_t escape = piece.size() == 2 ? escapes.find(piece[1]) : std::string_view::npos;
    quoted.text += escape == std::string_view::npos ? piece : escaped.substr(escape, 1);
    while (quoted.origins.size() < quoted.text.size()) quoted.origins.push_back(origin);
    if (escape == std::string_view::npos) quoted.origins.back() = position_ - 1;
  }
  quoted.origins.push_back(position_ - 1);
  return quoted;
}

void Scanner::fail(std::size_t position, const std::string& problem) const {
  if (outer_ != nullptr) outer_->fail((*origins_)[position], problem);
  std::size_t column = 1;
  for (std::string_view before = text_.substr(0, position); !before.empty(); ++column) {
    before.remove_prefix(first_character(before).size());
  }
  throw SyntaxError(column, problem);
}

void Scanner::fail_expecting(std::string_view expected) const {
  const std::string found = at_end() ? "the end" : quote(first_character(rest()));
  fail(position_, fmt::format("expected {}, but found {}", expected, found));
}

}  // namespace sluice::expression
