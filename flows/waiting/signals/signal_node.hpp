#pragma once

// One node of a signal's tree: see signal_counts.hpp.

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/base/encoding.hpp>

namespace sluice::waiting {

using Counters = std::map<std::string, std::int64_t, std::less<>>;

/// The digests of the names of the splitters that some fragments went through, sorted.
using Splitters = std::vector<std::uint64_t>;

/// Stops at the limits of the type, so that no stored or received count can make a sum overflow.
inline void add_count(std::int64_t& total, std::int64_t count) {
  if (__builtin_add_overflow(total, count, &total)) total = count > 0 ? INT64_MAX : INT64_MIN;
}

/// The split that a node's key stands for.
inline Uuid split_in_key(std::string_view key) { return Decoder(key.substr(key.size() - 16)).uuid(); }

struct SignalNode {
  struct Sum {
    Counters counters;
    AttributeMap attributes;
  };

  std::map<Splitters, Sum> sums;
  AttributeMap attributes;  ///< the latest of all sums
  Counters passes;
  std::uint64_t outer_index = 0;
  bool has_expired = false;  ///< the waiter on this split
  TimePoint changed;
  /// How often the split's own fragments have added to each counter since it was last spent.
  Counters notifications;
  /// For the root: a waiter on all counts has taken from it, and the signal still exists, as with a pool of permits.
  bool is_pool = false;

  Counters counters() const {
    Counters all;
    for (const auto& [splitters, sum] : sums) {
      for (const auto& [name, count] : sum.counters) add_count(all[name], count);
    }
    return all;
  }

  std::int64_t total() const {
    std::int64_t total = 0;
    for (const auto& [splitters, sum] : sums) {
      for (const auto& [name, count] : sum.counters) add_count(total, count);
    }
    return total;
  }

  void add_earlier(const SignalNode& other) {
    for (const auto& [splitters, sum] : other.sums) {
      Sum& own = sums[splitters];
      for (const auto& [name, count] : sum.counters) add_count(own.counters[name], count);
      own.attributes.insert(sum.attributes.begin(), sum.attributes.end());
    }
    attributes.insert(other.attributes.begin(), other.attributes.end());
    for (const auto& [name, count] : other.passes) add_count(passes[name], count);
    has_expired = has_expired || other.has_expired;
    for (const auto& [name, count] : other.notifications) add_count(notifications[name], count);
    is_pool = is_pool || other.is_pool;
  }
};

}  // namespace sluice::waiting
