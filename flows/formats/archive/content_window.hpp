#pragma once

// Buffered random access to content, for parsers that read many small headers.

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/model/content.hpp>

namespace sluice::formats::archives {

/// Reads small parts of an archive through a buffer. A view lasts until the next call.
class ContentWindow {
 public:
  explicit ContentWindow(Content content) : content_(std::move(content)) {}

  std::uint64_t size() const { return content_.size(); }

  /// These two throw Error if the content ends too soon.
  Content part(std::uint64_t offset, std::uint64_t length) const {
    require(offset, length);
    return content_.part(offset, length);
  }
  std::string_view at(std::uint64_t offset, std::size_t length) {
    require(offset, length);
    if (offset < start_ || offset + length > start_ + buffer_.size()) fill(offset, length);
    return std::string_view(buffer_).substr(offset - start_, length);
  }

  /// Leaves the buffer as it is, so that views of it last.
  void copy(std::uint64_t offset, std::span<char> out) const {
    if (offset >= start_ && offset + out.size() <= start_ + buffer_.size()) {
      buffer_.copy(out.data(), out.size(), offset - start_);
    } else {
      content_.read(offset, out);
    }
  }

  /// As much as the buffer holds from `offset` on, which is nothing only at the end of the content.
  std::string_view from(std::uint64_t offset) {
    if (offset >= size()) return {};
    at(offset, 1);
    return std::string_view(buffer_).substr(offset - start_);
  }

 private:
  static constexpr std::size_t least_read_bytes = std::size_t{32} << 10U;

  void require(std::uint64_t offset, std::uint64_t length) const {
    if (offset > size() || length > size() - offset) {
      throw Error("it is cut short or damaged: {} bytes are wanted at byte {}, and it has {} in all", length, offset,
                  size());
    }
  }

  void fill(std::uint64_t offset, std::size_t length) {
    buffer_.resize(std::min<std::uint64_t>(std::max(length, least_read_bytes), size() - offset));
    start_ = offset;
    content_.read(offset, buffer_);
  }

  Content content_;
  std::string buffer_;
  std::uint64_t start_ = 0;
};

}  // namespace sluice::formats::archives
