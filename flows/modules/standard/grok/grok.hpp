#pragma once

// Grok: regular expressions that are put together from named patterns, such as `%{IP:client} %{WORD:verb}`.

#include <cstddef>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/modules/standard/grok/conversion.hpp>
#include <sluice/flows/sdk/flowfiles.hpp>
#include <sluice/flows/sdk/regex.hpp>

namespace sluice::standard_module {

/// Definitions by name.
using GrokPatterns = std::map<std::string, std::string, std::less<>>;

/// The default patterns, and over them those of a pattern file. Throws Error.
GrokPatterns read_grok_patterns(const Content& file);

/// One compiled expression. Safe to use from several threads.
class Grok {
 public:
  /// Which parts of the expression are captured. Each includes the one before.
  enum class Captures {
    outermost_named,  ///< those with a name, as in `%{INT:n}` and `(?<n>...)`, that lie within no named pattern
    named,
    all,  ///< `%{INT}` too, as `INT`
  };

  /// All the captures of one name.
  struct Field {
    struct Group {
      std::size_t number;
      GrokConversion conversion;
    };

    /// Null for a group that took no part in the match, and an array if there are several groups. The result points
    /// into the matched text or the arena. Text that is not of its type stays text, and sets `is_unconverted`.
    records::Value value(const Matcher& match, bool keeps_nulls, records::Arena& arena, bool& is_unconverted) const;

    std::string name;
    std::vector<Group> groups;
  };

  /// Throws Error if the expression is not valid.
  Grok(std::string_view expression, const GrokPatterns& patterns, Captures captures);

  const Regex& regex() const { return regex_; }

  /// In the order of the expression.
  std::span<const Field> fields() const { return fields_; }

 private:
  std::vector<Field> fields_;
  Regex regex_{""};
};

/// The text of what Field::value() gave, which is not null. An array is written as `[1, 2, null]`.
std::string_view capture_text(const records::Value& value, records::Arena& arena);

}  // namespace sluice::standard_module
