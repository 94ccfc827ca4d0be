#include <algorithm>
#include <array>
#include <cstddef>

#include <sluice/flows/modules/kafka/consume/subscription.hpp>
#include <sluice/flows/sdk/errors.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::kafka_module {
namespace {

constexpr std::size_t longest_topic_name = 249;
constexpr std::string_view topic_characters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
constexpr std::array<std::string_view, 3> internal_topics{"__consumer_offsets", "__transaction_state",
                                                          "__share_group_state"};

}  // namespace

Subscription Subscription::to_names(std::string_view list) {
  Subscription result;
  while (!list.empty()) {
    const std::size_t comma = std::min(list.find(','), list.size());
    const std::string_view name = trim(list.substr(0, comma));
    list.remove_prefix(std::min(comma + 1, list.size()));
    if (name.size() > longest_topic_name || name.find_first_not_of(topic_characters) != std::string_view::npos) {
      throw Error(
          "'{}' cannot be a topic, whose name has up to {} letters, digits, dots, hyphens and underscores: for a "
          "regular expression, set 'Topic Format' to 'pattern'",
          printable(name), longest_topic_name);
    }
    if (!name.empty()) result.names.emplace_back(name);
  }
  if (result.names.empty()) throw Error("it names no topic");
  std::ranges::sort(result.names);
  result.names.erase(std::ranges::unique(result.names).begin(), result.names.end());
  for (const std::string& name : result.names) result.identity += name + ',';
  return result;
}

Subscription Subscription::to_pattern(std::string_view pattern) {
  pattern = trim(pattern);
  return {.identity = '^' + std::string(pattern), .pattern = Regex(pattern)};
}

bool Subscription::includes(const std::string& topic) const {
  if (!pattern) return std::ranges::binary_search(names, topic);
  return std::ranges::find(internal_topics, topic) == internal_topics.end() && pattern->matches(topic);
}

}  // namespace sluice::kafka_module
