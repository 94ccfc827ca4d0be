#include <algorithm>
#include <utility>

#include <sluice/flows/modules/amqp/consume/subscription.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::amqp_module {
namespace {

/// How long a close waits for the broker: from the last acknowledgement, and in any case.
constexpr Duration wait_for_acknowledgement = std::chrono::seconds(3);
constexpr Duration wait_for_close = std::chrono::milliseconds(200);

}  // namespace

Subscription::Subscription(std::unique_ptr<Connection> connection, std::string queue, std::uint16_t prefetch,
                           const std::stop_token& stop)
    : connection_(std::move(connection)), queue_(std::move(queue)) {
  const amqp_basic_qos_t limit{.prefetch_count = prefetch};
  connection_->call(AMQP_BASIC_QOS_METHOD, &limit, AMQP_BASIC_QOS_OK_METHOD, stop);
  const amqp_basic_consume_t request{.queue = bytes_of(queue_), .consumer_tag = bytes_of("")};
  connection_->call(AMQP_BASIC_CONSUME_METHOD, &request, AMQP_BASIC_CONSUME_OK_METHOD, stop);
}

bool Subscription::take(DeliveryOutput& output, Step& step) {
  while (const std::optional<Frame> frame = is_cancelled_ ? std::nullopt : connection_->next()) {
    switch (frame->method()) {
      case AMQP_BASIC_DELIVER_METHOD:
        take_message(*frame, output, step);
        empty_answers_ = 0;
        return true;
      case AMQP_BASIC_CANCEL_METHOD:
        is_cancelled_ = true;
        break;
      case AMQP_QUEUE_DECLARE_OK_METHOD:
        is_depth_requested_ = false;
        empty_answers_ =
            connection_->fields<amqp_queue_declare_ok_t>(*frame).message_count == 0 ? empty_answers_ + 1 : 0;
        break;
      case AMQP_CHANNEL_CLOSE_METHOD:
        throw Outage("the broker has closed the channel of the queue {}: {}", quote(queue_),
                     text_of(connection_->fields<amqp_channel_close_t>(*frame).reply_text));
      default:
        connection_->fail("it sent a frame that a consumer does not expect");
    }
  }
  return false;
}

void Subscription::take_message(const Frame& method, DeliveryOutput& output, Step& step) {
  FlowFile flowfile = step.create();
  const auto& delivery = connection_->fields<amqp_basic_deliver_t>(method);
  const std::uint64_t tag = delivery.delivery_tag;
  output.attributes.set_delivery(flowfile, delivery);

  const Frame header = connection_->receive(step.stop_token());
  if (header.type != AMQP_FRAME_HEADER) connection_->fail("it sent a message without a content header");
  const std::uint64_t size = header.body_size();
  std::string fault;
  try {
    output.attributes.set_properties(flowfile, decoder_.properties(header));
  } catch (const Error& error) {
    fault = fmt::format("its properties cannot be read: {}", error.what());
  }
  if (output.largest_body && size > output.largest_body->bytes) {
    fault = fmt::format("its {} bytes are more than the limit of {}", size, to_text(*output.largest_body));
  }

  for (std::uint64_t left = size; left > 0;) {
    const Frame body = connection_->receive(step.stop_token());
    if (body.type != AMQP_FRAME_BODY || body.payload.size() > left) connection_->fail("it sent a malformed message");
    step.content().write(body.payload);
    left -= body.payload.size();
  }
  if (size > 0) flowfile.set_content(step.content().finish());

  if (fault.empty()) {
    step.send(flowfile, output.success);
  } else {
    step.send_failed(flowfile, output.failure, fmt::format("a message of the queue {}: {}", quote(queue_), fault));
  }
  last_tag_ = tag;
}

void Subscription::acknowledge(std::uint64_t tag) {
  const amqp_basic_ack_t request{.delivery_tag = tag, .multiple = 1};
  connection_->send(AMQP_BASIC_ACK_METHOD, &request);
  acknowledged_at_ = Clock::now();
}

void Subscription::acknowledge_now() { acknowledge(last_tag_); }

void Subscription::acknowledge_after_commit(Step& step) {
  ++awaited_commits_;
  step.on_abort([this] { --awaited_commits_; });
  step.after_commit([self = shared_from_this(), tag = last_tag_] {
    --self->awaited_commits_;
    self->acknowledge(tag);
    if (self->is_ending_) self->end();
  });
}

// The first answer may overtake messages that have left the queue. The second comes after them.
bool Subscription::is_queue_empty() {
  if (empty_answers_ >= 2) return true;
  if (!std::exchange(is_depth_requested_, true)) {
    const amqp_queue_declare_t request = depth_request(queue_);
    connection_->send(AMQP_QUEUE_DECLARE_METHOD, &request);
  }
  return false;
}

void Subscription::end() {
  is_ending_ = true;
  if (awaits_commit()) return;
  connection_->close(std::max<Duration>(acknowledged_at_ + wait_for_acknowledgement - Clock::now(), wait_for_close));
}

}  // namespace sluice::amqp_module
