#pragma once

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

/// What a path gives: nothing, one value, or a list of those that match. It points into the document.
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

  /// In these, a list is an array and nothing is null.
  Value value() const;
  void write(JsonWriter& writer) const;

 private:
  friend class PathEvaluation;

  const Value* one_ = nullptr;
  bool is_list_ = false;
  std::vector<const Value*> list_;
  std::list<Value> made_;  ///< values that are not in the document, such as sums
};

/// A JSON path in the dialect of Jayway's JsonPath (see docs/guides/json.md). Cheap to copy, and safe to use from
/// several threads. An evaluation throws Error if a function or filter cannot be applied, or if it runs away.
class Path {
 public:
  struct StreamPlan;

  /// Throws Error, with the column.
  explicit Path(std::string_view text);

  PathResult find(const Value& document) const;

  /// Calls `change` on each value that the path leads to, inner ones first. Returns false if it leads nowhere.
  bool update(Value& document, const std::function<void(Value&)>& change) const;
  void erase(Value& document) const;

  /// Whether it is `$` alone.
  bool is_root() const;

  /// The names that lead to all that it reads, for a Projection.
  std::vector<std::string> scope() const;

  /// How to find the items of its result in a document that is not in memory, if that can be done.
  std::optional<StreamPlan> stream_plan() const;

 private:
  explicit Path(PathSyntax syntax);

  std::shared_ptr<const PathSyntax> syntax_;
  bool is_plain_;  ///< names and indices alone
};

/// The way to one container, whose items can then be taken one at a time.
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
