#pragma once

// Statistics of the values of the last while, in a processor's state.
//
// Values are gathered in buckets, numbered in order of time. Subtracting an expired bucket from a running total would
// keep its rounding errors for ever. So each aligned run of 2, 4, 8... closed buckets has its statistics stored too,
// and the window is added up from a logarithmic number of those.
//
//   w                    the Window
//   n <level> <number>   the run of 2^level buckets that starts at that number

#include <cstdint>
#include <string>

#include <sluice/flows/sdk/encoding.hpp>
#include <sluice/flows/sdk/flowfiles.hpp>

namespace sluice::standard_module {

struct RollingStatistics {
  /// Adds those of later values.
  void add(const RollingStatistics& later);

  /// Of a sample, so divided by one less than the count.
  double variance() const { return count > 1 ? squares / static_cast<double>(count - 1) : 0; }

  TimePoint started;  ///< when the first value came
  std::uint64_t count = 0;
  double sum = 0;
  double mean = 0;
  double squares = 0;  ///< the sum of the squared differences from the mean
};

/// For one call of the processor.
class RollingWindow {
 public:
  explicit RollingWindow(Table& state);

  /// Stores a value, and returns the statistics of the window with it. Values that come within `bucket_length` of a
  /// bucket's first expire together with that one, once it is older than `window_length`.
  RollingStatistics add(double value, TimePoint now, Duration window_length, Duration bucket_length);

 private:
  RollingStatistics run(unsigned level, std::uint64_t number) const;
  void close_bucket();
  void expire(TimePoint before);
  void erase_some_expired();

  Table& state_;
  std::uint64_t erased_ = 0;  ///< the buckets before this are gone from the state
  std::uint64_t first_ = 0;   ///< the oldest bucket in the window
  std::uint64_t end_ = 0;     ///< the number that the open bucket will get
  RollingStatistics closed_;  ///< of the buckets from `first_` up to `end_`
  RollingStatistics open_;
};

}  // namespace sluice::standard_module
