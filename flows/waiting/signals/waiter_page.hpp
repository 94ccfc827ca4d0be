#pragma once

// Waiters that one run of a processor parked, stored together as one batch.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/waiting/signals/parked_waiter.hpp>

namespace sluice::waiting {

/// Where and when flowfiles began to wait.
struct WaitStart {
  std::string processor;
  TimePoint since;
  std::optional<Uuid> ticket;  ///< see ParkedWaiter

  bool operator==(const WaitStart&) const = default;
};

/// Each waiter has a slot: some rows of the batch, and what they wait for. When flowfiles leave, only a small second
/// record changes, which counts for each slot how many of its first rows are gone. Not thread-safe.
class WaiterPage {
 public:
  /// Starts the keys that order the pages by their deadlines. The value of each is the page's own key.
  static constexpr std::string_view deadline_prefix = "e";
  static std::string deadline_key(TimePoint deadline);

  /// The number of the page that a deadline's key stands for.
  static std::uint64_t number_in(std::string_view deadline_key);
  static std::optional<std::uint64_t> number_for(const Table& table, const Uuid& ticket);

  /// A new page. Its number is the order of its first waiter.
  WaiterPage(std::uint64_t number, WaitStart start, Duration patience)
      : number_(number), start_(std::move(start)), patience_(patience) {}

  /// Throws Error if it is damaged.
  static std::optional<WaiterPage> load(const Table& table, std::uint64_t number);

  std::uint64_t number() const { return number_; }
  const WaitStart& start() const { return start_; }
  std::size_t slots() const { return gone_.size(); }
  bool empty() const { return left_ == 0; }
  std::size_t memory_bytes() const;

  /// Whether a waiter may be added.
  bool accepts(const WaitStart& start, const Waiter& waiter) const;
  WaiterPlace add(const Waiter& waiter, const Siblings& flowfiles);

  /// Those that are left. There are none in a slot that it does not have.
  Siblings flowfiles(std::uint32_t slot) const;

  /// The waiters that are left, in their order.
  std::vector<ParkedWaiter> waiters() const { return waiters(0, slots()); }
  std::optional<ParkedWaiter> waiter(std::uint32_t slot) const;

  /// Removes up to `count` of the slot's first flowfiles, and returns them.
  Siblings take(std::uint32_t slot, std::size_t count);

  /// Leaves only these in the slot.
  void keep(std::uint32_t slot, const Siblings& flowfiles);

  /// Writes its changes. If it is empty, that erases it.
  void save(Table& table);

 private:
  std::vector<ParkedWaiter> waiters(std::size_t first, std::size_t end) const;
  void append(const Siblings& flowfiles);
  void drop_gone(std::uint32_t replaced_slot, const Siblings& replacement);
  void write(Table& table);

  std::uint64_t number_;
  WaitStart start_;
  Duration patience_;
  Encoder terms_;  ///< what each slot waits for
  Batch batch_;
  std::vector<std::uint32_t> group_ends_;  ///< these two are positions in `batch_`
  std::vector<std::uint32_t> slot_ends_;
  std::vector<std::uint32_t> gone_;
  std::size_t left_ = 0;
  std::size_t attribute_bytes_ = 0;  ///< of those that were added
  bool is_written_ = false;          ///< the table has `batch_`
  bool is_listed_ = false;           ///< the table has its deadline
};

}  // namespace sluice::waiting
