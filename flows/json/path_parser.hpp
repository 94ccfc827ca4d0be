#pragma once

// The parser behind json::Path. Only the sources of this folder use it.

#include <cstddef>
#include <string>
#include <string_view>

#include <sluice/flows/json/path_syntax.hpp>

namespace sluice::json {

/// The work of parse_path(). Paths are read in path_parser.cpp, and filters and operands in path_filter_parser.cpp.
class PathParser {
 public:
  /// Parsing and evaluating take stack for each segment, parenthesis and literal within a literal.
  static constexpr std::size_t max_depth = 200;

  explicit PathParser(std::string_view text) : text_(text) {}

  PathSyntax whole_path();

 private:
  /// Counts nesting levels while it lives, and fails the parse past `max_depth`.
  class DepthGuard {
   public:
    explicit DepthGuard(PathParser& parser) : parser_(parser), outer_depth_(parser.depth_) { deepen(); }
    ~DepthGuard() { parser_.depth_ = outer_depth_; }
    void deepen();

   private:
    PathParser& parser_;
    std::size_t outer_depth_;
  };

  /// An inner path is an operand, which an operator or a space ends.
  PathSyntax path(bool is_inner);
  void segments(PathSyntax& path, bool is_inner, bool implies_dot);
  PathSegment dotted(bool is_inner);
  PathSegment bracketed();
  PathSegment call(std::string_view name);
  void numbered(PathSegment& segment);
  std::optional<std::int64_t> integer();
  std::string quoted();

  Condition junction(Condition::Test test);
  Condition negation();
  Condition comparison();
  Operand operand();
  Regex pattern();
  Value literal();

  char peek() const { return at_ < text_.size() ? text_[at_] : '\0'; }
  bool at_quote() const { return peek() == '\'' || peek() == '"'; }
  /// Skips the characters in a set, or those outside it, and returns them.
  std::string_view run_of(std::string_view set) { return run_to(text_.find_first_not_of(set, at_)); }
  std::string_view run_until(std::string_view set) { return run_to(text_.find_first_of(set, at_)); }
  std::string_view run_to(std::size_t end);
  void skip_spaces() { run_of(" \t\r\n"); }
  /// Both skip spaces first.
  bool take(std::string_view token);
  void expect(std::string_view token);
  [[noreturn]] void fail(std::string_view problem) const;

  std::string_view text_;
  std::size_t at_ = 0;
  std::size_t depth_ = 0;
};

}  // namespace sluice::json
