#pragma once

// A list of byte strings that may be too large for memory, and need not survive a restart.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <sluice/flows/base/units.hpp>
#include <sluice/flows/os/descriptor.hpp>

namespace sluice {

/// What exceeds `memory_limit` goes to a file without a name, in the directory that TMPDIR names or else in /var/tmp.
/// Throws Outage if that cannot be written or read. Not thread-safe.
class SpillingList {
 public:
  static constexpr ByteSize memory_limit = mebibytes(1);

  void append(std::string_view item);

  /// The items in their order, and nothing after the last so far. The view is valid until the next call of any method.
  std::optional<std::string_view> next();

  /// Makes next() start again from the first item.
  void rewind() { position_ = 0; }

  /// The item that was appended when size_bytes() was `position`. It reads nothing ahead, and next() goes on after it.
  std::string_view at(std::uint64_t position);

  void clear();

  std::uint64_t size_bytes() const { return file_bytes_ + unwritten_.size(); }

 private:
  void write_out();
  std::string_view take(std::size_t size, std::uint64_t read_ahead_bytes);

  os::Descriptor file_;
  std::uint64_t file_bytes_ = 0;
  std::string unwritten_;  ///< the whole items that follow those in the file
  std::string window_;     ///< the part of the file that was read last
  std::uint64_t window_start_ = 0;
  std::uint64_t position_ = 0;
};

}  // namespace sluice
