#pragma once

// Parses and matches the keys of a Jolt spec, which may have `*`, `|` and backslash escapes.

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/sdk/json.hpp>

namespace sluice::json_module::jolt {

/// As `text.find_first_of(marks, from)`, but a backslash hides the character after it.
std::size_t find_unescaped(std::string_view text, std::string_view marks, std::size_t from = 0);
inline bool has_unescaped(std::string_view text, std::string_view marks) {
  return find_unescaped(text, marks) != std::string_view::npos;
}
std::string unescape(std::string_view text);

/// The parts of `a|b`.
std::vector<std::string_view> alternatives(std::string_view key);

/// The index that a key spells.
std::optional<std::size_t> to_index(std::string_view key);

/// Throws Error about a key or path of a spec.
[[noreturn]] void refuse(std::string_view source, std::string_view problem);

/// A key of a spec, in which each `*` stands for at least one character.
class KeyPattern {
 public:
  explicit KeyPattern(std::string_view source);

  bool is_literal() const { return pieces_.size() == 1; }
  bool is_any() const { return std::string_view(source_) == "*"; }
  const std::string& literal() const { return pieces_.front(); }

  bool matches(std::string_view key) const { return is_literal() ? key == literal() : is_any() || split(key, 0); }

  /// What a star, counted from 1, stands for in a key that matches. A single star has no part.
  std::optional<std::string_view> part(std::string_view key, std::size_t star) const;

  /// The order in which to try patterns: literals as they came, and then the most exact first.
  bool precedes(const KeyPattern& other) const;

 private:
  /// Nothing unless the key matches, and otherwise the part for that star.
  std::optional<std::string_view> split(std::string_view key, std::size_t wanted_star) const;

  std::string source_;
  std::vector<std::string> pieces_;  ///< between the stars
};

/// Calls `visit` with the key and the value of each member or element. An element's key is its index.
template <class Tree, class Visit>
void each_keyed(Tree& container, Visit visit) {
  if (auto* members = container.object()) {
    for (auto& member : *members) visit(std::string_view(member.name), member.value);
  } else if (auto* elements = container.array()) {
    for (std::size_t index = 0; index < elements->size(); ++index) visit(std::to_string(index), (*elements)[index]);
  }
}

/// The member or element with that key, or null.
template <class Tree>
Tree* find_keyed(Tree& container, std::string_view key) {
  if (auto* members = container.object()) return members->find(key);
  const std::optional<std::size_t> index = to_index(key);
  return index && *index < container.size() ? &(*container.array())[*index] : nullptr;
}

}  // namespace sluice::json_module::jolt
