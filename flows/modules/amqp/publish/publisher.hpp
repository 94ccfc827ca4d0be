#pragma once

// Sends a batch of messages without waiting between them, and finds out what the broker did with each.
//
// A broker refuses a message, such as one for an exchange that does not exist, by closing the channel. It does not say
// which message, and the confirms of those before it are lost. So a message that may be refused is sent alone: the
// first for an exchange or a user id, the largest so far, and one with odd properties. If the channel is closed all the
// same, the messages in doubt are sent again one by one, until the one at fault is found.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include <sluice/flows/modules/amqp/client/connection.hpp>
#include <sluice/flows/modules/amqp/publish/confirm_tracker.hpp>
#include <sluice/flows/modules/amqp/publish/confirmed_messages.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice::amqp_module {

/// One for each task. Not thread-safe.
class Publisher {
 public:
  Publisher(const BrokerSettings& settings, ConfirmedMessages& confirmed)
      : settings_(settings), confirmed_(confirmed) {}

  /// Connects if need be, and empties the batch. Throws Outage, as it does while the broker takes no messages.
  void begin(Step& step);

  MessageBatch& batch() { return batch_; }

  /// Both are known after begin().
  std::size_t frame_max() const { return connection_->frame_max(); }
  const std::string& uri() const { return uri_; }

  /// Settles the messages of the batch. After an outage or a stop, some are left unsettled. Throws Error if a streamed
  /// body cannot be read.
  void publish(const std::stop_token& stop);

  /// Why messages are left unsettled, unless for a stop.
  const std::string& outage() const { return outage_; }

 private:
  void finish_last_batch(const std::stop_token& stop);
  void exchange_frames(const std::stop_token& stop);
  bool has_more_to_send();
  bool send_some(const std::stop_token& stop);
  void send_part_of_body();
  bool must_go_alone(const OutgoingMessage& message) const;
  void handle(const Frame& frame);
  void note_confirm(std::size_t index);
  void note_closed_channel(const Frame& frame);
  void send_again(std::size_t index);
  void select_confirms(const std::stop_token& stop);
  void disconnect();
  [[noreturn]] void throw_blocked() const;

  const BrokerSettings& settings_;
  ConfirmedMessages& confirmed_;
  std::unique_ptr<Connection> connection_;
  std::string uri_;
  std::optional<ConfirmTracker> tracker_;  ///< while the channel is open

  MessageBatch batch_;
  std::size_t next_ = 0;              ///< no message before it is unsent
  std::uint64_t unsent_of_body_ = 0;  ///< of a streamed body that has begun
  ByteBuffer piece_;
  std::string outage_;
  bool is_batch_over_ = true;
  Clock::time_point progressed_at_;

  bool is_one_alone_ = false;  ///< the message that was sent last must have no other behind it
  std::size_t left_to_go_alone_ = 0;
  std::set<std::pair<std::string, std::string>> accepted_;  ///< exchanges, each with a user id
  std::uint64_t largest_accepted_ = 0;
};

}  // namespace sluice::amqp_module
