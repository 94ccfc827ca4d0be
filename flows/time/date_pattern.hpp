#pragma once

// Formats and parses timestamps by Java's date patterns, which NiFi flows use.

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/time/time_zone.hpp>

namespace sluice::time {

struct PatternItem;

/// A pattern of Java's DateTimeFormatter, such as `yyyy-MM-dd'T'HH:mm:ss[.SSS]XXX`, in American English. Compiled once,
/// cheap to copy, and safe to use from several threads.
class DatePattern {
 public:
  /// A lenient reading takes any letter case, any number of digits, and a name of any length or its number.
  enum class Reading { strict, lenient };

  /// Throws Error if the pattern is not valid.
  explicit DatePattern(std::string_view pattern);

  /// Appends the instant as clocks in `zone` show it.
  void format(Instant moment, const TimeZone& zone, std::string& out) const;
  std::string format(Instant moment, const TimeZone& zone) const;

  /// Nothing unless the whole text fits. `zone` applies unless the text names its own. What the pattern lacks is taken
  /// from the start of 1970, and as in Java a day from 29 to 31 that its month lacks is the month's last.
  std::optional<Instant> parse(std::string_view text, const TimeZone& zone, Reading reading = Reading::strict) const;

 private:
  std::shared_ptr<const std::vector<PatternItem>> items_;
};

}  // namespace sluice::time
