#pragma once

// The type that a Grok capture may name, as in `%{INT:status:int}`.

#include <cstdint>
#include <optional>
#include <string_view>

#include <sluice/flows/sdk/record_values.hpp>
#include <sluice/flows/sdk/time.hpp>

namespace sluice::standard_module {

/// Safe to use from several threads.
class GrokConversion {
 public:
  /// `type` is such as `int` or `date;dd/MMM/yyyy`, or empty for text. Throws Error if there is no such type.
  explicit GrokConversion(std::string_view type = {});

  /// A string, a number or a boolean, which points into the text or the arena. Nothing if the text is not of the type.
  std::optional<records::Value> apply(std::string_view text, records::Arena& arena) const;

 private:
  enum class Kind : std::uint8_t { text, integer, float32, float64, boolean, timestamp };

  Kind kind_ = Kind::text;
  std::int64_t max_integer_ = 0;
  std::optional<time::DatePattern> date_pattern_;
};

}  // namespace sluice::standard_module
