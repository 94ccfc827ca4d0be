#pragma once

// One consumer of a queue, on one connection: it makes flowfiles of the deliveries, and acknowledges them.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include <sluice/flows/modules/amqp/client/connection.hpp>
#include <sluice/flows/modules/amqp/consume/message_attributes.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice::amqp_module {

/// What becomes of a delivery.
struct DeliveryOutput {
  MessageAttributes attributes;
  std::optional<ByteSize> largest_body;
  Relationship success;
  Relationship failure;
};

/// What it has not acknowledged goes back to the queue when its connection ends. Own it by a shared_ptr. All calls come
/// on the source's thread.
class Subscription : public std::enable_shared_from_this<Subscription> {
 public:
  Subscription(std::unique_ptr<Connection> connection, std::string queue, std::uint16_t prefetch,
               const std::stop_token& stop);

  Connection& connection() { return *connection_; }

  /// Sends the next message as a flowfile, unless none has come. It waits only for the rest of one that has begun.
  bool take(DeliveryOutput& output, Step& step);

  /// Both cover all that was taken so far, with one frame.
  void acknowledge_now();
  void acknowledge_after_commit(Step& step);

  bool awaits_commit() const { return awaited_commits_ > 0; }

  /// Whether the broker has ended the subscription, as it does when the queue is deleted.
  bool is_cancelled() const { return is_cancelled_; }

  /// Whether the queue has no more messages, and none is on its way. Ask again and again while take() finds nothing.
  bool is_queue_empty();

  /// Closes the connection, as soon as no acknowledgement waits for a commit.
  void end();
  bool is_ending() const { return is_ending_; }

 private:
  void take_message(const Frame& method, DeliveryOutput& output, Step& step);
  void acknowledge(std::uint64_t tag);

  std::unique_ptr<Connection> connection_;
  std::string queue_;
  FrameDecoder decoder_;
  std::uint64_t last_tag_ = 0;
  std::size_t awaited_commits_ = 0;
  Clock::time_point acknowledged_at_;
  bool is_cancelled_ = false;
  bool is_ending_ = false;
  bool is_depth_requested_ = false;
  int empty_answers_ = 0;  ///< since the last message
};

}  // namespace sluice::amqp_module
