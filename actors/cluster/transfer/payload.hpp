#pragma once

// The content that travels with a batch: of each group of siblings the head, once, and then each row's own bytes.

#include <span>
#include <string>
#include <vector>

#include <sluice/flows/model/table.hpp>

namespace sluice::cluster {

/// For the sender.
class PayloadReader {
 public:
  explicit PayloadReader(const Batch& batch);

  std::uint64_t size() const { return size_; }

  /// Fills the buffer. What is damaged becomes zeros, and the reason is returned. Throws Outage as a file does.
  std::string read(std::uint64_t offset, std::span<char> buffer) const;

 private:
  struct Run {
    std::uint64_t start;  ///< in the cargo
    const ContentFile* file;
    std::uint64_t offset;
  };

  void add(const ContentFile* file, std::uint64_t offset, std::uint64_t length);

  Batch batch_;
  std::vector<Run> runs_;
  std::uint64_t size_ = 0;
};

/// A record as it travels, and as it comes: its flowfiles' content cannot be read until relocated().
std::string encode_for_transfer(const StoredValue& record);
StoredValue decode_transferred(std::string_view bytes);

/// The batch with its content in `slice`, where a PayloadReader's bytes were written. Throws Error if they do not fit.
Batch relocated(const Batch& batch, const Slice& slice);

}  // namespace sluice::cluster
