#pragma once

// The properties that JoltTransformJSON and JoltTransformRecord share.

#include <cstddef>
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

  /// Throws Error.
  Jolt transformation(const FlowFile& flowfile, Environment& environment) const;

 private:
  Jolt compiled(const std::string& source, Environment& environment) const;

  std::string operation_;
  Expression spec_;
  std::optional<Jolt> fixed_;

  std::size_t cache_size_;
  mutable std::mutex mutex_;
  mutable std::list<std::pair<std::string, Jolt>> cache_;  ///< the last used first
};

}  // namespace sluice::json_module
