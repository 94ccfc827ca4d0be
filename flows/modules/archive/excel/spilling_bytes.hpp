#pragma once

// Bytes that are appended to and read at random, in bounded memory.

#include <cstdint>
#include <cstdio>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace sluice::archive_module::excel {

/// The first few megabytes stay in memory. The rest goes to a file with no name in the temporary directory, and is read
/// through a cache. Any call throws Error if that file fails.
class SpillingBytes {
 public:
  std::uint64_t size() const { return head_.size() + spilled_bytes_ + tail_.size(); }

  void append(std::string_view bytes);

  /// Fills `out` with bytes that must be there.
  void read(std::uint64_t offset, char* out, std::size_t length);

 private:
  struct Page {
    std::uint64_t number = UINT64_MAX;
    std::string bytes;
  };

  void spill();
  /// At least one byte.
  std::string_view from(std::uint64_t offset);

  std::string head_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
  std::uint64_t spilled_bytes_ = 0;  ///< whole pages
  std::string tail_;
  std::vector<Page> cache_;
};

}  // namespace sluice::archive_module::excel
