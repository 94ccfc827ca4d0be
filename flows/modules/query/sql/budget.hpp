#pragma once

// The work, memory and disk space that one run of a query may use.

#include <cstdint>
#include <functional>
#include <memory>
#include <stop_token>
#include <vector>

#include <sluice/flows/modules/query/sql/coroutine.hpp>
#include <sluice/flows/sdk/scratch.hpp>

namespace sluice::query_module::sql {

/// Only the thread that does the query's work may call it, except where a method says otherwise.
class Budget {
 public:
  /// The work allowed, in steps. A step is one instruction of SQLite's, or one byte that is read, computed or put out.
  static constexpr std::uint64_t free_steps = 100'000'000;
  static constexpr std::uint64_t steps_for_each_byte = 200;

  /// For the rows that a query keeps, in all its sorts and joins.
  static constexpr ByteSize memory = mebibytes(112);

  explicit Budget(std::uint64_t content_bytes) : allowed_(free_steps + steps_for_each_byte * content_bytes) {}

  /// For the processor's thread, while the work is paused. With a coroutine, the work yields at the end of each slice.
  void begin_slice(std::stop_token stop, ScratchSpace* scratch, Coroutine* coroutine);
  /// After the last slice, for the work of cleaning up.
  void end() {
    next_check_ = UINT64_MAX;
    scratch_ = nullptr;
  }
  bool is_slice_over() const { return spent_ >= slice_end_; }

  /// Throws Error past the limit, or Stopped.
  void spend(std::uint64_t steps) {
    spent_ += steps;
    if (spent_ >= next_check_) check();
  }
  std::uint64_t spent() const { return spent_; }

  /// For work that the limit does not count. It only brings the end of the slice nearer.
  void spend_freely(std::uint64_t steps) {
    allowed_ += steps;
    spend(steps);
  }

  /// For finding the location of an error, which may be that the limit was passed.
  void lift_limit() { allowed_ = UINT64_MAX / 2; }

  std::uint64_t free_memory() const { return free_memory_; }
  void take_memory(std::uint64_t bytes) { free_memory_ -= bytes; }
  void return_memory(std::uint64_t bytes) { free_memory_ += bytes; }

  /// Both throw Outage.
  std::unique_ptr<File> open_file();
  void take_disk(std::uint64_t bytes);
  void return_disk(std::uint64_t bytes) { free_disk_ += bytes; }

 private:
  void check();
  /// Has the processor's thread call it, since the scratch space is not thread-safe.
  void use_scratch(std::function<void(ScratchSpace&)> request);

  std::uint64_t allowed_;
  std::uint64_t spent_ = 0;
  std::uint64_t next_check_ = 0;
  std::uint64_t slice_end_ = 0;
  std::uint64_t free_memory_ = memory.bytes;
  std::uint64_t free_disk_ = 0;
  std::vector<std::shared_ptr<const void>> reservations_;
  std::stop_token stop_;
  ScratchSpace* scratch_ = nullptr;
  Coroutine* coroutine_ = nullptr;
  std::function<void(ScratchSpace&)> request_;
};

}  // namespace sluice::query_module::sql
