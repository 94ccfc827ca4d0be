#pragma once

// Rewrites JSON with comments, single quotes and other common deviations as standard JSON.

#include <string>
#include <string_view>

namespace sluice::json {

enum class Leniency {
  none,
  comments,  ///< `//` and `/* */`
  /// Those and `#`; single quotes; names without quotes; control characters in strings; `+1`, `007` and `1.`; a comma
  /// after the last value; and `[1,,2]`, which has a null.
  all,
};

/// Returns the text as standard JSON, with every value still on its line. Any other error is left for a Reader to
/// report.
std::string to_standard(std::string_view text, Leniency leniency);

}  // namespace sluice::json
