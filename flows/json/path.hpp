#pragma once

// JSONPath: finds, updates and erases values in a JSON tree. docs/reference/json-path.md describes the language.

#include <cstddef>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/json/value.hpp>

namespace sluice::json {
class JsonWriter;
}

namespace sluice::json {

struct PathSyntax;
struct Token;

/// The result of a path: nothing, one value, or a list of matches. It points into the document, which must outlive it.
class PathResult {
 public:
  PathResult() = default;
  explicit PathResult(const Value* value) : one_(value) {}
  PathResult(PathResult&&) = default;
  PathResult& operator=(PathResult&&) = default;

  explicit operator bool() const { return one_ != nullptr || is_list_; }

  /// Null for nothing and for a list.
  const Value* one() const { return one_; }

  /// Whether it is a list or an array, and if so its items.
  bool has_items() const { return is_list_ || (one_ != nullptr && one_->array() != nullptr); }
  std::size_t size() const { return is_list_ ? list_.size() : one_->size(); }
  const Value& operator[](std::size_t index) const { return is_list_ ? *list_[index] : (*one_->array())[index]; }

  /// These two treat a list as an array, and no result as null.
  Value value() const;
  void write(JsonWriter& writer) const;

 private:
  friend class PathEvaluation;

  const Value* one_ = nullptr;
  bool is_list_ = false;
  std::vector<const Value*> list_;
  std::list<Value> made_;  ///< values that are not in the document, such as sums
};

/// A compiled path in the dialect of Jayway's JsonPath. Cheap to copy, and safe to use from several threads. An
/// evaluation throws Error if a function or filter cannot be applied, or if it visits too many values.
class Path {
 public:
  struct StreamPlan;

  /// Throws Error, with the column.
  explicit Path(std::string_view text);

  PathResult find(const Value& document) const;

  /// Whether it has nothing but single names and indices. Such a path can be followed without a tree.
  bool is_plain() const { return is_plain_; }
  /// For a plain path. Null if it finds nothing.
  const Token* find(const Token& document) const;

  /// Calls `change` on each value that the path leads to, inner ones first. Returns false if it leads nowhere.
  bool update(Value& document, const std::function<void(Value&)>& change) const;
  void erase(Value& document) const;

  /// Whether it is `$` alone.
  bool is_root() const;

  /// The member names that lead to the one subtree that the path reads, for a Projection.
  std::vector<std::string> scope() const;

  /// How to find the items of the result while streaming a document, or nothing if the path needs the whole tree.
  std::optional<StreamPlan> stream_plan() const;

 private:
  explicit Path(PathSyntax syntax);

  std::shared_ptr<const PathSyntax> syntax_;
  bool is_plain_;
};

/// The steps that lead to one container, whose items can then be read one at a time.
struct Path::StreamPlan {
  struct Selector {
    std::optional<std::string> name;
    std::uint64_t index = 0;  ///< if there is no name
  };

  enum class Items {
    elements,  ///< of an array
    all,       ///< of an array or an object; any other value has none
    selected,  ///< by `rest`, which may be given an array's elements each in an array of its own
  };

  std::vector<Selector> selectors;
  Items items = Items::elements;
  Path rest;  ///< gives the result from the container
};

}  // namespace sluice::json
