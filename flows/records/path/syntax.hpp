#pragma once

// The syntax tree of a RecordPath, and its parser. Only the sources of this folder use it.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/records/path/record_path.hpp>
#include <sluice/flows/regex/regex.hpp>
#include <sluice/flows/time/date_pattern.hpp>

namespace sluice::records::path {

struct Function;

struct Node {
  // clang-format off
  enum class Form : std::uint8_t {
    text, number, call, comparison,
    absolute, relative,  // their operands are steps
    child, descendant, parent, everything, range, union_of, filter,
  };
  // clang-format on

  Form form = Form::text;
  /// A literal, a field's name or a comparison's operator. A `child` or `descendant` with none takes every field.
  std::optional<std::string> text;
  std::vector<Node> operands;
  std::int64_t first = 0;
  std::int64_t last = 0;
  const Function* function = nullptr;

  /// A call's literal argument, compiled once.
  std::optional<Regex> regex;
  std::optional<time::DatePattern> pattern;
  std::optional<time::TimeZone> zone;
};

/// Throws SyntaxError.
Node parse(std::string_view source, std::span<const std::string> texts);

}  // namespace sluice::records::path
