#pragma once

#include <ctime>
#include <mutex>
#include <optional>

#include <sluice/flows/base/term.hpp>
#include <sluice/flows/base/units.hpp>

namespace sluice::coordination {

/// The time in which no other node can have begun a later term. Thread-safe.
class PrimaryLease {
 public:
  /// An unbroken stretch of it.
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
    if (tenure_.term != term || now() >= until_) tenure_ = {term, tenure_.number + 1};
    until_ = until;
  }

  void end() {
    const std::lock_guard lock(mutex_);
    until_ = {};
  }

  std::optional<Period> period() const {
    const std::lock_guard lock(mutex_);
    return now() < until_ ? std::optional(tenure_) : std::nullopt;
  }

  /// Not above zero once it is over.
  Duration remaining() const {
    const std::lock_guard lock(mutex_);
    return until_ - now();
  }

 private:
  mutable std::mutex mutex_;
  Period tenure_;
  Duration until_{};
};

}  // namespace sluice::coordination
