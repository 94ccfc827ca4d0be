#pragma once

// The syntax tree of a JSONPath, which PathParser builds and PathEvaluation walks.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <sluice/flows/json/value.hpp>
#include <sluice/flows/regex/regex.hpp>

namespace sluice::json {

struct PathSegment;

struct PathSyntax {
  bool is_relative = false;  ///< it starts at `@` and not at `$`
  std::vector<PathSegment> segments;

  /// Whether it gives one value, and not a list of those that match.
  bool is_definite() const;
};

/// A side of a comparison, or an argument of a function: a path, a pattern, or else the literal.
struct Operand {
  std::optional<PathSyntax> path;
  std::optional<Regex> pattern;
  Value literal;
};

struct Condition {
  // clang-format off
  enum class Test : std::uint8_t {
    every, some, negation,  // of `parts`
    found,                  // of `left`
    equal, unequal, identical, not_identical, less, at_most, greater, at_least, matches,
    in, not_in, contains, subset_of, any_of, none_of, size, empty, exists,
  };
  // clang-format on

  Test test = Test::found;
  std::vector<Condition> parts;
  Operand left;
  Operand right;
};

enum class PathFunction : std::uint8_t { min, max, sum, avg, stddev, length, keys, concat, append, first, last, index };

struct PathSegment {
  enum class Type : std::uint8_t { names, indices, slice, wildcard, filter, function };

  Type type = Type::wildcard;
  bool is_deep = false;  ///< it follows `..`
  std::vector<std::string> names;
  std::vector<std::int64_t> indices;
  std::optional<std::int64_t> from;
  std::optional<std::int64_t> to;
  std::vector<Condition> conditions;  ///< a filter has one
  PathFunction function = PathFunction::length;
  std::vector<Operand> arguments;

  /// Whether it leads from a value to just one.
  bool is_single() const { return !is_deep && names.size() + indices.size() == 1; }
};

inline bool PathSyntax::is_definite() const {
  return std::ranges::all_of(segments, [&](const PathSegment& segment) {
    // Several names at the end give one object of those members.
    const bool merges = !segment.is_deep && !segment.names.empty() && &segment == &segments.back();
    return segment.is_single() || merges || segment.type == PathSegment::Type::function;
  });
}

/// Throws Error, with the column.
PathSyntax parse_path(std::string_view text);

}  // namespace sluice::json
