#pragma once

// The properties that JoltTransformJSON and JoltTransformRecord share.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <list>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <sluice/flows/modules/json/jolt/jolt.hpp>
#include <sluice/flows/sdk/setup.hpp>

namespace sluice::json_module {

/// Compiles and caches the transformation that the properties give. Safe to use from several threads.
class JoltProperties {
 public:
  /// For a spec: those that all Jolt processors have, and then `own`.
  static std::vector<PropertySpec> specs(std::vector<PropertySpec> own = {});

  explicit JoltProperties(Setup& setup);

  /// For Processor::check(): throws Error if the spec is in a file that is missing or not valid.
  void check(Environment& environment) const;

  /// Throws Error. The result is valid until the next call on this thread.
  const Jolt& transformation(const FlowFile& flowfile, Environment& environment) const;

 private:
  /// A spec that a thread has taken from the cache. The thread needs no lock to use it again until the cache changes.
  struct Compiled {
    std::uint64_t cache_version = 0;
    std::string source;
    std::optional<Jolt> jolt;
  };

  Compiled compiled(std::string source, Environment& environment) const;

  std::string operation_;
  Expression spec_;
  std::optional<Jolt> fixed_;

  std::size_t cache_size_;
  mutable std::mutex mutex_;
  mutable std::list<std::pair<std::string, Jolt>> cache_;  ///< the last used first
  mutable std::atomic<std::uint64_t> cache_version_ = 0;   ///< no other cache ever has the same
};

}  // namespace sluice::json_module
