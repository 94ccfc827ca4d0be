#pragma once

// Lets a processor of any form that takes input use the flow's map cache, as Plain::uses_cache() does for that form.

namespace sluice {

/// A second base class for a processor.
class CacheReader {
 public:
  virtual ~CacheReader() = default;

  /// If so, its Step::state() is the shared state, it has one task, and in a cluster it runs where the cache is. It
  /// must then have no OutsideAccess.
  virtual bool reads_cache() const = 0;
};

}  // namespace sluice
