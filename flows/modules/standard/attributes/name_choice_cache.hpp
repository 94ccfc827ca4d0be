#pragma once

// A processor that picks attributes by their names, as by a regular expression, gets the same answer for all flowfiles
// with the same names. This remembers the answer, so that the patterns run once for many flowfiles.

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/sdk/flowfiles.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::standard_module {

/// Safe to use from several threads. Each thread keeps the last few answers of all caches with this type of `Choice`.
template <class Choice>
class NameChoiceCache {
 public:
  /// What `choose` makes of the flowfile's sorted names. `settings` stands for all else that it depends on and that may
  /// differ between flowfiles. The result lasts until this thread's next call.
  template <class Choose>
  const Choice& get(const FlowFile& flowfile, std::string_view settings, const Choose& choose) const {
    const Pooled<std::vector<AttributeKey>> names;
    flowfile.list_attributes(*names);
    Recent& known = recent();
    for (const Entry& entry : known.entries) {
      if (entry.owner == id_ && entry.settings == settings && std::ranges::equal(*names, entry.names, is_same))
        return entry.choice;
    }
    Entry& entry = known.entries[known.misses++ % known.entries.size()];
    entry.owner = 0;
    entry.choice = choose(std::span<const AttributeKey>(*names));
    entry.settings = settings;
    entry.names.clear();
    for (const AttributeKey& name : *names) entry.names.emplace_back(std::string(name.name()));
    entry.owner = id_;
    return entry.choice;
  }

 private:
  struct Entry {
    std::uint64_t owner = 0;
    std::string settings;
    std::vector<AttributeName> names;
    Choice choice;
  };

  struct Recent {
    std::array<Entry, 8> entries;
    std::size_t misses = 0;
  };

  static constexpr auto is_same = [](const AttributeKey& key, const AttributeName& name) { return key == name; };

  static Recent& recent() {
    thread_local Recent known;
    return known;
  }

  static inline std::atomic<std::uint64_t> last_id = 0;
  std::uint64_t id_ = ++last_id;
};

}  // namespace sluice::standard_module
