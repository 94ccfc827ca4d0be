#pragma once

// Lookup services that read the flow's map cache. That lies in the shared state, which only a processor's Step reaches.

#include <memory>
#include <optional>
#include <string_view>

#include <sluice/flows/sdk/records/lookup_service.hpp>

namespace sluice::records {

class CacheLookupService : public LookupService {
 public:
  /// The step must be that of a CacheReader that reads_cache(). The result points into `arena`.
  virtual std::optional<Value> find(std::string_view key, Step& step, Arena& arena) const = 0;

  /// Throws Error, since there is no table apart from a step.
  std::shared_ptr<const LookupTable> table(Environment& /*environment*/) const final {
    throw Error("only LookupRecord and LookupAttribute can look keys up in the map cache");
  }
};

}  // namespace sluice::records
