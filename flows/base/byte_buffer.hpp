#pragma once

// A growing array of bytes, for loops that append a few bytes at a time. Unlike std::string it appends inline, and does
// not fill new space with zeros.

#include <algorithm>
#include <cstddef>
#include <memory>
#include <string_view>
#include <utility>

namespace sluice {

/// A value. Not thread-safe.
class ByteBuffer {
 public:
  ByteBuffer() = default;
  /// Has no spare capacity, and neither has a copy.
  explicit ByteBuffer(std::string_view bytes) { append(bytes); }
  ByteBuffer(const ByteBuffer& other) : ByteBuffer(other.view()) {}
  ByteBuffer(ByteBuffer&& other) noexcept { swap(other); }
  ByteBuffer& operator=(ByteBuffer other) noexcept {
    swap(other);
    return *this;
  }
  ~ByteBuffer() = default;

  std::string_view view() const { return {bytes_.get(), size_}; }
  char* data() { return bytes_.get(); }
  const char* data() const { return bytes_.get(); }
  std::size_t size() const { return size_; }
  std::size_t capacity() const { return capacity_; }
  bool empty() const { return size_ == 0; }

  /// Either text may be a view of this buffer.
  void append(std::string_view bytes, std::string_view more = {}) {
    const std::size_t size = size_ + bytes.size() + more.size();
    const std::unique_ptr<char[]> old = size > capacity_ ? grow(size) : nullptr;
    std::copy_n(more.data(), more.size(), std::copy_n(bytes.data(), bytes.size(), bytes_.get() + size_));
    size_ = size;
  }

  void push_back(char byte) { *extend(1) = byte; }

  /// Adds bytes for the caller to fill, and returns the first. truncate() gives back those that it did not need.
  char* extend(std::size_t count) {
    if (size_ + count > capacity_) grow(size_ + count);
    return bytes_.get() + std::exchange(size_, size_ + count);
  }

  /// Both keep the capacity.
  void truncate(std::size_t size) { size_ = std::min(size, size_); }
  void clear() { size_ = 0; }

  void reserve(std::size_t capacity) {
    if (capacity > capacity_) grow(capacity);
  }

  bool operator==(const ByteBuffer& other) const { return view() == other.view(); }

 private:
  /// Returns the old bytes.
  std::unique_ptr<char[]> grow(std::size_t least);

  void swap(ByteBuffer& other) noexcept {
    bytes_.swap(other.bytes_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

  std::unique_ptr<char[]> bytes_;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace sluice
