#pragma once

// Matches a broker's confirms and returned messages to the messages of a batch.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <sluice/flows/modules/amqp/client/frames.hpp>
#include <sluice/flows/modules/amqp/publish/message_batch.hpp>

namespace sluice::amqp_module {

/// It follows one channel, on which the broker numbers the messages from 1.
class ConfirmTracker {
 public:
  /// Gets the index of a message that is no longer outstanding.
  using Answered = std::function<void(std::size_t)>;

  ConfirmTracker(MessageBatch& batch, std::size_t frame_max) : batch_(batch), frame_max_(frame_max) {}

  std::size_t outstanding() const { return outstanding_; }

  void note_sent(std::size_t index);

  /// For `basic.ack` and `basic.nack`. Also for the end of the channel, as a tag of UINT64_MAX.
  void answer(std::uint64_t tag, bool covers_earlier, const Answered& answered);

  /// For `basic.return`, and for the content frames that follow it.
  void begin_return(const amqp_basic_return_t& method);
  void continue_return(const Frame& frame);

 private:
  struct Returned {
    std::string reason;
    ByteBuffer method;  ///< as it was published
    std::string header;
    std::string body;
    std::uint64_t missing_bytes = 0;
  };

  void match(const Returned& returned);

  MessageBatch& batch_;
  std::size_t frame_max_;
  /// The indexes of the messages in the order of their tags, each until it is answered.
  std::vector<std::optional<std::size_t>> sent_;
  std::uint64_t first_tag_ = 1;
  std::size_t oldest_ = 0;        ///< in `sent_`: those before it are answered
  std::size_t after_return_ = 0;  ///< in `sent_`: messages come back in their order
  std::size_t outstanding_ = 0;
  std::optional<Returned> returned_;
};

}  // namespace sluice::amqp_module
