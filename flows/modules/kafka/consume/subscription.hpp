#pragma once

// The topics that ConsumeKafka is to read: a list of names, or a pattern.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/sdk/regex.hpp>

namespace sluice::kafka_module {

struct Subscription {
  /// Both throw Error for a text that is not valid.
  static Subscription to_names(std::string_view list);
  static Subscription to_pattern(std::string_view pattern);

  /// A pattern must match the whole name, and never matches one of Kafka's internal topics.
  bool includes(const std::string& topic) const;

  /// Tells it from other subscriptions.
  std::string identity;
  std::vector<std::string> names;  ///< sorted
  std::optional<Regex> pattern;
};

}  // namespace sluice::kafka_module
