#pragma once

// The messages that PublishAMQP sends in one go, as frames, and what has become of each.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/sdk/flowfiles.hpp>

namespace sluice::amqp_module {

struct OutgoingMessage {
  enum class State : std::uint8_t {
    unsent,
    sent,
    perhaps_returned,  ///< sent, and not to be told apart from a message that has come back
    returned,          ///< and not yet confirmed, which a returned message is too
    confirmed,
    refused,
  };

  bool is_settled() const { return state == State::confirmed || state == State::refused; }

  Uuid flowfile;
  std::string exchange;
  std::string user_id;
  std::uint64_t body_size = 0;

  /// Where its method, its content header and its body begin in MessageBatch::frames, and where it ends.
  std::size_t method_at = 0;
  std::size_t header_at = 0;
  std::size_t body_at = 0;
  std::size_t end = 0;

  bool is_suspect = false;  ///< the broker may well close the channel because of it
  State state = State::unsent;
  std::string refusal;
};

struct MessageBatch {
  std::string_view between(std::size_t begin, std::size_t end) const {
    return frames.view().substr(begin, end - begin);
  }

  void clear() {
    frames.clear();
    messages.clear();
    streamed_body = {};
  }

  ByteBuffer frames;
  std::vector<OutgoingMessage> messages;
  /// A large body is not in `frames`, and its message is the only one.
  Content streamed_body;
};

}  // namespace sluice::amqp_module
