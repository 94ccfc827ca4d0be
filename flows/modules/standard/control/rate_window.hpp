#pragma once

// The sliding window behind ControlRate's limits.

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <sluice/flows/sdk/encoding.hpp>

namespace sluice::standard_module {

/// How much has passed in the last period. Anything may pass while that is under the limit. What it brings beyond the
/// limit is a debt on the following periods, so that large flowfiles pass and the average still holds.
class RateWindow {
 public:
  RateWindow(std::uint64_t limit, Duration period) : limit_(limit), period_(period) {}

  /// Restores what write() appended for a window with the same limit and period.
  void read(Decoder& decoder);
  void write(std::string& bytes);

  /// When something may next pass, which is `now` or later.
  TimePoint opens_at(TimePoint now);

  /// For a window that opens_at() has just found open.
  void add(std::uint64_t amount, TimePoint now);

  /// When the window will be empty and free of debt.
  TimePoint clear_at() const;

 private:
  struct Bucket {
    TimePoint until;
    std::uint64_t amount;
  };

  TimePoint periods_after(TimePoint time, std::uint64_t count) const;

  std::uint64_t limit_;
  Duration period_;
  std::vector<Bucket> buckets_;
  std::string settled_;  ///< the encoding of the first few buckets, since mostly only the last one changes
  std::size_t settled_count_ = 0;
  std::uint64_t total_ = 0;  ///< of the buckets; equal to the limit while there is a debt
  std::uint64_t debt_ = 0;
};

}  // namespace sluice::standard_module
