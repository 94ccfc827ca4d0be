#pragma once

// Reads the content of siblings one after another, with one read of their file for many of them and no further copy.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include <sluice/flows/base/byte_buffer.hpp>
#include <sluice/flows/model/flowfile.hpp>

namespace sluice {

/// Each result is valid until the next call. The reads throw as ContentFile::read() does. Not thread-safe.
class ContentWindow {
 public:
  /// This many bytes of any value may be read after the end of a result, as a parser with SIMD instructions does.
  static constexpr std::size_t padding = 64;

  /// The whole content of the first row. The others are those that will probably be read next.
  std::string_view read(const Traits& traits, std::span<const Row> rows) {
    const Row& row = rows.front();
    if (traits.head.size() > 0 || !holds(traits, row)) return read_slowly(traits, rows);
    return {window_.data() + (row.offset - start_), row.length};
  }

  std::string_view read(const Content& content);

 private:
  bool holds(const Traits& traits, const Row& row) const {
    return file_ && traits.file == file_ && row.offset >= start_ && row.offset + row.length <= start_ + window_.size();
  }

  std::string_view read_slowly(const Traits& traits, std::span<const Row> rows);
  void move_to(const std::shared_ptr<const ContentFile>& file, std::span<const Row> rows);
  void fill(const std::shared_ptr<const ContentFile>& file, std::uint64_t start, std::uint64_t end);

  std::shared_ptr<const ContentFile> file_;  ///< null while the window holds nothing
  std::uint64_t start_ = 0;
  ByteBuffer window_;
  bool reads_ahead_ = true;

  Content head_;  ///< whose bytes `joined_` begins with
  ByteBuffer joined_;
};

}  // namespace sluice
