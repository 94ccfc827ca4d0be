#pragma once

// RecordPath: selects, computes and sets values in a record. docs/reference/record-path.md describes the language.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/records/schema.hpp>

namespace sluice::records::path {
struct Node;
}

namespace sluice::records {

/// A value that a path found or computed, and its position in the record. It is stored in the record's arena.
struct Match {
  enum class Position : std::uint8_t { root, member, element, nowhere };

  Value value;
  const Type* type = nullptr;  ///< what the schema says of the place, if anything
  const Match* parent = nullptr;
  std::string_view name;  ///< of the field; an element has its array's
  std::size_t index = 0;  ///< in the parent. Past the end for a member that is missing.
  Position position = Position::nowhere;
};

using Matches = std::vector<const Match*>;

/// The record that paths are evaluated on. `type` describes the whole record. The arguments must outlive the subject.
class PathSubject {
 public:
  PathSubject(Value& fields, const Type* type, Arena& arena) : fields_(fields), type_(type), arena_(arena) {}

  const Match* root() const;
  Arena& arena() const { return arena_; }

  /// Puts a copy of the value in the match's place. A missing field is added, if the record that would hold it is
  /// there. Throws Error for a match that has no place.
  void assign(const Match& match, const Value& value) const;

 private:
  Value* locate(const Match& match) const;

  Value& fields_;
  const Type* type_;
  Arena& arena_;
};

/// A compiled path. Cheap to copy, and safe to use from several threads.
class RecordPath {
 public:
  /// Stands, between quotes, for the next of the constructor's `texts`.
  static constexpr char placeholder = '\0';
  static constexpr std::size_t max_nesting = 100;

  /// Throws SyntaxError.
  explicit RecordPath(std::string_view source, std::span<const std::string> texts = {});

  /// `.` is `here`, or else the root. Throws Error.
  Matches find(const PathSubject& subject, const Match* here = nullptr) const;

  /// As find(), but `*` and `//` also select the fields that are null.
  Matches find_with_nulls(const PathSubject& subject) const;

  /// Whether it is `/`.
  bool is_root() const;

  /// The name of a top-level field, if the path plainly reads nothing outside that.
  std::optional<std::string> top_field() const;

  const path::Node& syntax() const { return *node_; }

 private:
  std::shared_ptr<const path::Node> node_;
};

}  // namespace sluice::records
