#pragma once

// Applies a processor's `retry` to one run: a flowfile that takes one of its relationships goes back into its queue, as
// it was, with a back-off.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>

#include <sluice/actors/processors/put_back_list.hpp>
#include <sluice/flows/session/flow.hpp>
#include <sluice/flows/session/process_session.hpp>
#include <sluice/flows/session/trouble_list.hpp>

namespace sluice::processors {

inline Duration exponential_backoff(Duration first, std::uint64_t times, Duration most) {
  for (; times > 0 && first > Duration::zero() && first < most; --times) first *= 2;
  return std::min(first, most);
}

/// A flowfile that makes a processor throw is tried this often.
inline constexpr std::uint64_t max_faults = 3;

/// The pauses are short, because a cause outside the flowfile is an Outage.
inline Duration pause_after_fault(std::uint64_t earlier_faults) {
  return exponential_backoff(std::chrono::milliseconds(50), earlier_faults, Duration::max());
}

/// All that it is given must outlive it.
class RetryRules {
 public:
  /// Flowfiles that were put back.
  struct PutBack {
    Load load;
    session::TroubleCause reason;
  };

  RetryRules(const Retry& retry, std::span<const char> retried, session::ProcessSession& session, PutBackList& list)
      : retry_(retry), retried_(retried), session_(session), list_(list) {}

  /// Call it before the processor gets flowfiles that have been retried so often.
  void before_call(std::uint64_t retries, bool may_retry = true) {
    session_.retry(may_retry && retries < retry_.attempts ? retried_ : std::span<const char>(), retries);
  }

  /// Call it afterwards, even if the processor has thrown.
  std::optional<PutBack> after_call(std::uint64_t retries, std::uint64_t faults = 0) {
    const auto [batch, penalty, reason, public_part] = session_.take_retried();
    if (batch.empty()) return std::nullopt;
    // A pause that the processor asks for, such as a server's Retry-After, overrules a longer back-off too.
    const Duration first = penalty > Duration::zero() ? std::min(penalty, retry_.backoff) : retry_.backoff;
    list_.add(batch, {.retries = retries + 1, .faults = faults},
              std::max(penalty, exponential_backoff(first, retries, retry_.max_backoff)));
    return PutBack{batch.load(), {reason, public_part}};
  }

 private:
  const Retry& retry_;
  std::span<const char> retried_;
  session::ProcessSession& session_;
  PutBackList& list_;
};

}  // namespace sluice::processors
