#pragma once

// A cache for patterns, schemas and the like whose source text is known only when a flowfile arrives.

#include <cstddef>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

namespace sluice {

/// Keeps what is compiled from text that comes from flowfiles, where a few texts recur. Bounded, and safe to use from
/// several threads. `Compiled` is cheap to copy.
template <class Compiled>
class CompileCache {
 public:
  /// `settings` go to the constructor too, and are the same in every call. Throws what the constructor throws.
  template <class... Settings>
  Compiled get(std::string_view source, const Settings&... settings) const {
    const std::scoped_lock lock(mutex_);
    if (const auto found = known_.find(source); found != known_.end()) return found->second;
    Compiled compiled(source, settings...);
    if (known_.size() >= max_entries || source_bytes_ >= max_source_bytes) {
      known_.clear();
      source_bytes_ = 0;
    }
    source_bytes_ += source.size();
    known_.emplace(source, compiled);
    return compiled;
  }

 private:
  static constexpr std::size_t max_entries = 256;
  static constexpr std::size_t max_source_bytes = 64 << 10;

  mutable std::mutex mutex_;
  mutable std::map<std::string, Compiled, std::less<>> known_;
  mutable std::size_t source_bytes_ = 0;
};

}  // namespace sluice
