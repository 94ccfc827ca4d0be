#pragma once

// Checks a text against a date pattern, for the Expression Language's isValidDate().

#include <memory>
#include <string_view>
#include <vector>

#include <sluice/flows/time/pattern_item.hpp>
#include <sluice/flows/time/time_zone.hpp>

namespace sluice::time {

/// Tells whether a text fits a DatePattern and names a time that exists. Cheap to copy.
class DateValidator {
 public:
  /// Throws Error if the pattern is not valid.
  explicit DateValidator(std::string_view pattern)
      : items_(std::make_shared<std::vector<PatternItem>>(compile_pattern(pattern))) {}

  /// Reads leniently. False for a day that its month lacks, and for a time that the clocks of the zone skip: that of
  /// the text if it names one, or else `zone`.
  bool accepts(std::string_view text, const TimeZone& zone) const;

 private:
  std::shared_ptr<const std::vector<PatternItem>> items_;
};

}  // namespace sluice::time
