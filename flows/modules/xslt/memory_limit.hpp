#pragma once

// libxslt has no limit on the memory of a transformation, so this counts what it gets from libxml2's allocator.

#include <cstdint>
#include <functional>

#include <sluice/flows/sdk/errors.hpp>
#include <sluice/flows/sdk/xml_documents.hpp>

namespace sluice::xslt_module {

/// While it lives, it counts the memory that libxml2 and libxslt take on this thread. Limits do not nest.
class MemoryLimit {
 public:
  static constexpr ByteSize base_size = mebibytes(256);
  /// The tree of a document with very short elements takes nearly this many times its bytes.
  static constexpr std::uint64_t document_factor = 40;

  /// Allocations past the limit succeed, since libxslt does not survive all that fail. They call `stop`.
  MemoryLimit(std::uint64_t document_bytes, std::function<void()> stop);
  ~MemoryLimit();
  MemoryLimit(const MemoryLimit&) = delete;
  MemoryLimit& operator=(const MemoryLimit&) = delete;

  std::uint64_t bytes() const { return bytes_; }

  /// Throws Error if the limit has been passed.
  void check() const;

  /// Throws the Error for a result that is too large.
  [[noreturn]] static void refuse();

 private:
  static void count(void* block, std::int64_t sign);

  std::uint64_t bytes_;
  std::function<void()> stop_;
  std::int64_t used_ = 0;  ///< negative if more was freed than taken
  bool is_passed_ = false;
};

}  // namespace sluice::xslt_module
