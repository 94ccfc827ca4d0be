#pragma once

// The content of a message's payload as one run of bytes: for each group of siblings, their shared head once, and then
// each row's own bytes.

#include <span>
#include <string>
#include <vector>

#include <sluice/flows/model/table.hpp>

namespace sluice::cluster {

/// Reads those bytes on the sending node. Not thread-safe.
class PayloadReader {
 public:
  explicit PayloadReader(const Batch& batch);

  std::uint64_t size() const { return size_; }

  /// Fills the buffer. What is damaged becomes zeros, and the reason is returned. Throws Outage as a file does.
  std::string read(std::uint64_t offset, std::span<char> buffer) const;

 private:
  struct Run {
    std::uint64_t start;  ///< in the payload
    const ContentFile* file;
    std::uint64_t offset;
  };

  void add(const ContentFile* file, std::uint64_t offset, std::uint64_t length);

  Batch batch_;
  std::vector<Run> runs_;
  std::uint64_t size_ = 0;
};

/// A record in the form that is sent, and back. After decoding, its flowfiles' content cannot be read until
/// relocated().
std::string encode_for_transfer(const StoredValue& record);
StoredValue decode_transferred(std::string_view bytes);

/// The batch with its content in `slice`, where a PayloadReader's bytes were written. Throws Error if they do not fit.
Batch relocated(const Batch& batch, const Slice& slice);

}  // namespace sluice::cluster
