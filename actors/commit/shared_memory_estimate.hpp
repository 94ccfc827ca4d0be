#pragma once

// Estimates the memory that a changing set of batches keeps alive. When a merge spreads one batch over 100 bins, the
// 100 values share its rows and its layers of attributes, which must count once and not 100 times.

#include <cstddef>
#include <unordered_map>

#include <sluice/flows/model/batch.hpp>

namespace sluice::commit {

/// Not thread-safe.
class SharedMemoryEstimate {
 public:
  /// The batch must live, unchanged, until it is removed.
  void add(const Batch& batch) { count(batch, 1); }
  void remove(const Batch& batch) { count(batch, -1); }

  std::size_t bytes() const { return bytes_; }

 private:
  struct Shared {
    std::ptrdiff_t users = 0;
    std::size_t bytes = 0;
  };

  void count(const Batch& batch, int sign);
  bool count(const void* object, std::size_t bytes, int sign);

  std::unordered_map<const void*, Shared> shared_;
  std::size_t bytes_ = 0;
};

}  // namespace sluice::commit
