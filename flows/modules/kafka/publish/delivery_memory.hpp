#pragma once

// Without transactions, a batch that fails cannot be taken back. The engine writes its flowfiles again, and this keeps
// those that Kafka already has from being sent twice. It is in memory, so it does not help after a restart.

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>

#include <sluice/flows/sdk/flowfiles.hpp>

namespace sluice::kafka_module::publishing {

/// All tasks of a processor share one, since any of them may get a flowfile next.
class DeliveryMemory {
 public:
  void remember(const Uuid& flowfile, std::uint64_t messages) {
    const std::scoped_lock lock(mutex_);
    // Flowfiles that are purged never come to be taken out.
    if (messages_.size() >= max_flowfiles) messages_.clear();
    messages_[flowfile] = messages;
    is_empty_ = false;
  }

  /// Forgets the flowfile, and returns how many messages it was delivered as, if it was.
  std::optional<std::uint64_t> take(const Uuid& flowfile) {
    if (is_empty_) return std::nullopt;
    const std::scoped_lock lock(mutex_);
    const auto entry = messages_.extract(flowfile);
    is_empty_ = messages_.empty();
    return entry ? std::optional(entry.mapped()) : std::nullopt;
  }

 private:
  static constexpr std::size_t max_flowfiles = 100'000;

  std::mutex mutex_;
  std::map<Uuid, std::uint64_t> messages_;
  std::atomic<bool> is_empty_ = true;
};

}  // namespace sluice::kafka_module::publishing
