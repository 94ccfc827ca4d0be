#pragma once

// Flowfiles leave their queue in order. So when an outage holds one up, those behind it stay too, even if the broker
// has confirmed them. This remembers them, so that the next try does not publish them again.

#include <cstddef>
#include <functional>
#include <mutex>
#include <set>
#include <string_view>
#include <utility>

#include <sluice/flows/modules/amqp/publish/message_batch.hpp>

namespace sluice::amqp_module {

/// All tasks share one. Thread-safe.
class ConfirmedMessages {
 public:
  void remember(const OutgoingMessage& message, const MessageBatch& batch) {
    const std::scoped_lock lock(mutex_);
    if (keys_.size() == most_remembered) keys_.clear();
    keys_.insert(key_of(message, batch));
  }

  /// Marks the messages that it remembers as confirmed, and forgets them.
  void apply_to(MessageBatch& batch) {
    const std::scoped_lock lock(mutex_);
    for (OutgoingMessage& message : batch.messages) {
      if (!keys_.empty() && keys_.erase(key_of(message, batch)) > 0) message.state = OutgoingMessage::State::confirmed;
    }
  }

 private:
  /// Only flowfiles that were purged, or that another task has published meanwhile, add up to this.
  static constexpr std::size_t most_remembered = 100'000;

  /// A flowfile may come by again with other content, so its uuid is not enough.
  using Key = std::pair<Uuid, std::size_t>;
  static Key key_of(const OutgoingMessage& message, const MessageBatch& batch) {
    std::size_t hash = std::hash<std::string_view>()(batch.between(message.method_at, message.end));
    for (const Slice& slice : batch.streamed_body.slices()) hash = (hash * 31 + slice.file->id()) * 31 + slice.offset;
    return {message.flowfile, hash};
  }

  std::mutex mutex_;
  std::set<Key> keys_;
};

}  // namespace sluice::amqp_module
