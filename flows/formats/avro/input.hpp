#pragma once

// A read buffer for Avro, in which the size of a header, block or datum is known only once it has been parsed.

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include <sluice/flows/formats/avro/binary.hpp>
#include <sluice/flows/formats/avro/block_codec.hpp>
#include <sluice/flows/model/content.hpp>
#include <sluice/flows/records/value.hpp>

namespace sluice::formats::avro {

/// Not thread-safe.
class Input {
 public:
  explicit Input(Content content) : content_(std::move(content)) {}

  std::uint64_t offset() const { return offset_; }
  bool is_at_end() const { return offset_ == content_.size(); }

  /// Calls `take` with the buffered bytes, and again with more each time that it throws TruncatedInput. Its result may
  /// point into those bytes until the next call.
  template <class Take>
  auto parse(Take take) {
    // Finding the buffer empty by an exception would take longer than parsing a small message.
    if (rest_.empty() && !is_at_end()) fill(1);
    for (;;) {
      std::string_view in = rest_;
      try {
        auto result = take(in);
        offset_ += rest_.size() - in.size();
        rest_ = in;
        return result;
      } catch (const TruncatedInput& cut) {
        if (cut.missing_bytes > content_.size() - offset_ - rest_.size()) throw;
        fill(rest_.size() + cut.missing_bytes);
      }
    }
  }

 private:
  static constexpr std::uint64_t least_bytes = kibibytes(256).bytes;
  static constexpr std::uint64_t most_bytes = std::max(max_block_size.bytes, records::max_record_size.bytes) + 64;

  void fill(std::uint64_t needed) {
    if (needed > most_bytes) throw Error("a header or record takes more than {}", to_text(records::max_record_size));
    const std::uint64_t wanted = std::max({needed, least_bytes, std::uint64_t{2} * rest_.size()});
    buffer_.resize(std::min({wanted, most_bytes, content_.size() - offset_}));
    content_.read(offset_, buffer_);
    rest_ = buffer_;
  }

  Content content_;
  std::uint64_t offset_ = 0;
  std::string buffer_;
  std::string_view rest_;
};

}  // namespace sluice::formats::avro
