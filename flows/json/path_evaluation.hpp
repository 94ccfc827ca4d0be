#pragma once

// The evaluator behind json::Path. Only the sources of this folder use it.

#include <cstdint>
#include <map>
#include <span>

#include <sluice/flows/json/path.hpp>
#include <sluice/flows/json/path_syntax.hpp>

namespace sluice::json {

/// The value that a name or an index leads to, or null. `segment` is_single().
const Value* follow(const PathSegment& segment, const Value& value);

/// Evaluates a path, and the paths nested in it, on one document. Filters are in path_filters.cpp, and functions in
/// path_functions.cpp.
class PathEvaluation {
 public:
  /// Nested deep scans and filters multiply the work, so it needs a limit.
  static constexpr std::uint64_t max_visits = 200'000'000;

  enum class Purpose {
    reading,
    testing,  ///< for a filter that asks whether something exists: then every name must
    editing,  ///< several names then give each member, and not a new object of them
  };

  explicit PathEvaluation(const Value& document) : document_(document) {}

  PathResult evaluate(const PathSyntax& path, const Value& start, Purpose purpose = Purpose::reading);

 private:
  using Segments = std::span<const PathSegment>;

  struct Walk {
    Purpose purpose;
    PathResult found;
    bool has_failed = false;
  };

  /// `is_definite` means that the segments so far select only this value, so a missing member makes the whole path not
  /// found.
  void walk(Segments segments, const Value& value, bool is_definite, Walk& walk);
  void scan(Segments segments, const Value& value, Walk& walk);
  void apply(Segments segments, const Value& value, bool is_definite, Walk& walk);
  void apply_names(Segments segments, const Object& members, bool is_definite, Walk& walk);
  void apply_positions(Segments segments, const Array& elements, bool is_definite, Walk& walk);
  void apply_filter(Segments segments, const Value& value, bool is_definite, Walk& walk);
  const Value& keep(Value value, PathResult& found);
  void visit(std::uint64_t count = 1);

  /// Returns null if the operand is a path that is not found. The value may be owned by `holder`.
  const Value* resolve(const Operand& operand, const Value& current, PathResult& holder);
  bool accepts(const Condition& condition, const Value& current);
  Value call(const PathSegment& segment, const Value& subject);

  const Value& document_;
  std::uint64_t visits_ = 0;
  TreeBudget budget_;
  /// Operands that start at `$` are the same for every value that a filter tests.
  std::map<const PathSyntax*, PathResult> known_;
};

}  // namespace sluice::json
