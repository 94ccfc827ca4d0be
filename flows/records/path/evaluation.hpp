#pragma once

// The evaluator behind RecordPath, and the interface of its functions. Only the sources of this folder use it.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include <sluice/flows/records/path/syntax.hpp>

namespace sluice::records::path {

/// The state of an evaluation. Every match is allocated in the arena, so the arena's limit bounds the work on one
/// record.
struct Context {
  const Match* root;
  const Match* here;
  Arena& arena;
  bool selects_nulls = false;  ///< for `*` and `//`

  Matches evaluate(const Node& node) const;
  bool holds(const Node& condition) const;

  /// The first value, or null.
  Value value(const Node& node) const;

  /// Null is empty.
  std::string_view text(const Value& value) const;
  std::string_view text(const Node& node) const { return text(value(node)); }

  Value string(std::string_view text) const { return Value::string(arena.keep(text)); }
  const Match* keep(const Match& match) const;
  Matches only(Value value) const { return {keep({.value = value})}; }
};

struct Function {
  /// How the function uses its second argument, so that a literal one can be compiled once.
  enum class Argument : std::uint8_t { plain, regex, pattern };

  enum class Role : std::uint8_t {
    plain,
    skips_nulls,  ///< a null in the first argument gives no value at all, and `map` never sees one
    condition,
  };

  static constexpr std::size_t any_number = SIZE_MAX;

  std::string_view name;
  std::size_t least_arguments;
  std::size_t most_arguments;
  /// A function has one of these two. `map` is called for each value of the first argument.
  Value (*map)(const Value& subject, const Node& call, const Context& context) = nullptr;
  Matches (*gather)(const Node& call, const Context& context) = nullptr;
  Role role = Role::plain;
  Argument second = Argument::plain;
};

std::span<const Function> text_functions();
std::span<const Function> number_functions();
std::span<const Function> value_functions();

}  // namespace sluice::records::path
