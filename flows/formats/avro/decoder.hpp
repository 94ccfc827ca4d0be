#pragma once

// Decodes Avro's binary datums into the values of records.

#include <cstdint>
#include <string_view>
#include <vector>

#include <sluice/flows/formats/avro/layout.hpp>

namespace sluice::formats::avro {

/// Decodes the datums of one content. Each value gets the AvroTag of its type. Not thread-safe.
class Decoder {
 public:
  /// Removes one datum from the front of `in`. The value points into those bytes, the layout and the arena. Throws
  /// TruncatedInput, CoercionError for a value that is not of its type, and Error.
  records::Value take(const Layout& layout, std::string_view& in, records::Arena& arena);

  /// A null takes no bytes, so a few bytes can claim to hold any number of values. Throws Error if `values` more would
  /// be far too many for the bytes read so far plus `bytes_available`.
  void expect(std::uint64_t values, std::uint64_t bytes_available) const;

  /// Bytes and values together.
  std::uint64_t work() const { return bytes_ + values_; }

 private:
  records::Value value(const LayoutNode& node, std::size_t depth);
  records::Value record(const LayoutNode& node, std::size_t depth);
  records::Value items(const LayoutNode& node, std::size_t depth);

  std::string_view in_;
  std::size_t given_bytes_ = 0;
  records::Arena* arena_ = nullptr;
  std::vector<records::Member> items_;  ///< of the arrays and maps that are open, whose sizes are not known beforehand
  std::uint64_t bytes_ = 0;
  std::uint64_t values_ = 0;
};

}  // namespace sluice::formats::avro
