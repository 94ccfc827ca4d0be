#pragma once

// The primary node runs `primary_only` processors only while it holds this lease. MemberSession renews it.

#include <ctime>
#include <mutex>
#include <optional>

#include <sluice/flows/base/term.hpp>
#include <sluice/flows/base/units.hpp>

namespace sluice::coordination {

/// The time in which no other node can have begun a later term. Thread-safe.
class PrimaryLease {
 public:
  /// A time in which the lease was held without a gap.
  struct Period {
    Term term;
    std::uint64_t number = 0;

    bool operator==(const Period&) const = default;
  };

  /// Unlike the steady clock, this one goes on while the machine is suspended.
  static Duration now() {
    timespec time{};
    clock_gettime(CLOCK_BOOTTIME, &time);
    return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
  }

  void extend(const Term& term, Duration until) {
    const std::lock_guard lock(mutex_);
    if (period_.term != term || now() >= until_) period_ = {term, period_.number + 1};
    until_ = until;
  }

  void end() {
    const std::lock_guard lock(mutex_);
    until_ = {};
  }

  std::optional<Period> period() const {
    const std::lock_guard lock(mutex_);
    return now() < until_ ? std::optional(period_) : std::nullopt;
  }

  /// Not above zero once it is over.
  Duration remaining() const {
    const std::lock_guard lock(mutex_);
    return until_ - now();
  }

 private:
  mutable std::mutex mutex_;
  Period period_;
  Duration until_{};
};

}  // namespace sluice::coordination
