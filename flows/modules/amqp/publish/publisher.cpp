#include <algorithm>

#include <sluice/flows/modules/amqp/publish/publisher.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::amqp_module {
namespace {

using State = OutgoingMessage::State;

/// So many messages may repeat after a cut connection.
constexpr std::size_t most_outstanding = 2000;
constexpr std::size_t write_size = kibibytes(128).bytes;

/// No broker's limit is expected to be lower.
constexpr std::uint64_t harmless_size = kibibytes(64).bytes;
constexpr std::size_t most_accepted = 10'000;

constexpr Duration longest_wait_for_confirm = std::chrono::seconds(60);

/// A stop waits this long for the outstanding confirms, since their messages would otherwise repeat.
constexpr Duration wait_at_stop = std::chrono::seconds(3);
constexpr Duration stop_check_interval = std::chrono::milliseconds(50);

}  // namespace

void Publisher::begin(Step& step) {
  const std::stop_token& stop = step.stop_token();
  is_batch_over_ = true;
  if (connection_) finish_last_batch(stop);
  batch_.clear();
  if (connection_) return;
  connection_ = Connection::open(settings_, step.name(), step.environment().network(), stop);
  uri_ = connection_->uri();
  try {
    select_confirms(stop);
  } catch (...) {
    disconnect();
    throw;
  }
}

void Publisher::select_confirms(const std::stop_token& stop) {
  const amqp_confirm_select_t request{};
  connection_->call(AMQP_CONFIRM_SELECT_METHOD, &request, AMQP_CONFIRM_SELECT_OK_METHOD, stop);
  tracker_.emplace(batch_, connection_->frame_max());
}

void Publisher::disconnect() {
  tracker_.reset();
  connection_.reset();
  unsent_of_body_ = 0;
  accepted_.clear();
  largest_accepted_ = 0;
}

void Publisher::throw_blocked() const {
  throw Outage("the broker at {} takes no messages for now: it is {}", uri_, *connection_->blocked_for());
}

// A blocked broker has stopped reading, but will publish what it was sent once it reads again. A new connection for
// each try would leave one more copy of those messages with it. So the old one is kept, and its confirms are awaited.
void Publisher::finish_last_batch(const std::stop_token& stop) {
  try {
    exchange_frames(stop);
  } catch (const Outage&) {
    return disconnect();
  }
  if (connection_->blocked_for()) throw_blocked();
  if (stop.stop_requested()) throw Stopped();
  if (unsent_of_body_ > 0) disconnect();
}

void Publisher::publish(const std::stop_token& stop) {
  confirmed_.apply_to(batch_);
  next_ = 0;
  outage_.clear();
  is_batch_over_ = false;
  try {
    exchange_frames(stop);
    if (connection_->blocked_for()) throw_blocked();
    if (unsent_of_body_ > 0) disconnect();
  } catch (const Outage& outage) {
    outage_ = outage.what();
    if (!connection_->blocked_for()) disconnect();
  } catch (const Stopped&) {
    disconnect();
  } catch (...) {
    disconnect();
    throw;
  }
  is_batch_over_ = true;

  const auto& messages = batch_.messages;
  for (auto it = std::ranges::find_if_not(messages, &OutgoingMessage::is_settled); it != messages.end(); ++it) {
    if (it->state == State::confirmed) confirmed_.remember(*it, batch_);
  }
  // It would keep its file on the disk for as long as the task is idle.
  if (!tracker_ || tracker_->outstanding() == 0) batch_.streamed_body = {};
}

/// Returns when there is nothing to send and no confirm to wait for, when the broker is blocked, or soon after a stop.
void Publisher::exchange_frames(const std::stop_token& stop) {
  progressed_at_ = Clock::now();
  std::optional<Clock::time_point> stop_deadline;
  while (true) {
    while (const std::optional<Frame> frame = connection_->next()) handle(*frame);
    if (connection_->blocked_for()) return;
    if (!stop_deadline && stop.stop_requested()) stop_deadline = Clock::now() + wait_at_stop;
    const bool sends = !is_batch_over_ && !stop_deadline && outage_.empty() && has_more_to_send();
    if (!sends && (!tracker_ || tracker_->outstanding() == 0 || unsent_of_body_ > 0)) return;
    if (sends && connection_->is_flushed() && send_some(stop)) {
      progressed_at_ = Clock::now();
      continue;
    }
    if (stop_deadline && Clock::now() > *stop_deadline) return;
    if (Clock::now() - progressed_at_ > longest_wait_for_confirm) {
      connection_->fail("it has confirmed no message for " + to_text(longest_wait_for_confirm));
    }
    connection_->await(stop_check_interval, {});
  }
}

bool Publisher::has_more_to_send() {
  if (unsent_of_body_ > 0) return tracker_.has_value();
  while (next_ < batch_.messages.size() && batch_.messages[next_].state != State::unsent) ++next_;
  return next_ < batch_.messages.size();
}

bool Publisher::must_go_alone(const OutgoingMessage& message) const {
  return message.is_suspect || left_to_go_alone_ > 0 ||
         message.body_size > std::max(largest_accepted_, harmless_size) ||
         !accepted_.contains({message.exchange, message.user_id});
}

/// Returns false if it must wait for confirms first.
bool Publisher::send_some(const std::stop_token& stop) {
  if (unsent_of_body_ > 0) {
    send_part_of_body();
    return true;
  }
  if (!tracker_) {
    connection_->open_channel(stop);
    select_confirms(stop);
  }
  const std::size_t begin = batch_.messages[next_].method_at;
  std::size_t end = begin;
  for (; next_ < batch_.messages.size() && end - begin < write_size; ++next_) {
    const OutgoingMessage& message = batch_.messages[next_];
    const bool goes_alone = must_go_alone(message);
    const std::size_t most = goes_alone || is_one_alone_ ? 1 : most_outstanding;
    if (message.state != State::unsent || tracker_->outstanding() >= most) break;
    is_one_alone_ = goes_alone;
    if (left_to_go_alone_ > 0) --left_to_go_alone_;
    tracker_->note_sent(next_);
    end = message.end;
  }
  if (end == begin) return false;
  connection_->send_frames(batch_.between(begin, end));
  unsent_of_body_ = batch_.streamed_body.size();
  return true;
}

void Publisher::send_part_of_body() {
  const Content& body = batch_.streamed_body;
  const std::string part = body.part(body.size() - unsent_of_body_, frame_max() - frame_overhead).text();
  piece_.clear();
  append_body(piece_, part, frame_max());
  connection_->send_frames(piece_.view());
  unsent_of_body_ -= part.size();
}

void Publisher::handle(const Frame& frame) {
  if (!tracker_) return;
  switch (frame.method()) {
    case AMQP_BASIC_ACK_METHOD: {
      const auto& ack = connection_->fields<amqp_basic_ack_t>(frame);
      progressed_at_ = Clock::now();
      return tracker_->answer(ack.delivery_tag, ack.multiple != 0, [this](std::size_t index) { note_confirm(index); });
    }
    case AMQP_BASIC_NACK_METHOD: {
      const auto& nack = connection_->fields<amqp_basic_nack_t>(frame);
      outage_ = fmt::format("the broker at {} rejects messages, as it does when a queue is full or unavailable", uri_);
      left_to_go_alone_ = 1;
      return tracker_->answer(nack.delivery_tag, nack.multiple != 0, [this](std::size_t index) { send_again(index); });
    }
    case AMQP_BASIC_RETURN_METHOD:
      return tracker_->begin_return(connection_->fields<amqp_basic_return_t>(frame));
    case AMQP_CHANNEL_CLOSE_METHOD:
      return note_closed_channel(frame);
    case 0:
      return tracker_->continue_return(frame);
    default:
      connection_->fail("it sent a method that a publisher does not expect");
  }
}

void Publisher::note_confirm(std::size_t index) {
  OutgoingMessage& message = batch_.messages[index];
  if (is_one_alone_) {
    if (accepted_.size() == most_accepted) accepted_.clear();
    accepted_.emplace(message.exchange, message.user_id);
  }
  largest_accepted_ = std::max(largest_accepted_, message.body_size);
  if (message.state == State::perhaps_returned) {
    message.is_suspect = true;
    return send_again(index);
  }
  message.state = message.state == State::returned ? State::refused : State::confirmed;
  if (is_batch_over_ && message.state == State::confirmed) confirmed_.remember(message, batch_);
}

void Publisher::send_again(std::size_t index) {
  batch_.messages[index].state = State::unsent;
  next_ = std::min(next_, index);
}

void Publisher::note_closed_channel(const Frame& frame) {
  const std::string reason(text_of(connection_->fields<amqp_channel_close_t>(frame).reply_text));
  const amqp_channel_close_ok_t answer{};
  connection_->send(AMQP_CHANNEL_CLOSE_OK_METHOD, &answer);

  const std::size_t in_doubt = tracker_->outstanding();
  left_to_go_alone_ = in_doubt > 1 ? in_doubt : 0;
  tracker_->answer(UINT64_MAX, true, [&](std::size_t index) {
    if (in_doubt > 1) return send_again(index);
    OutgoingMessage& message = batch_.messages[index];
    message.state = State::refused;
    message.refusal = "the broker has refused the message: " + reason;
    accepted_.erase({message.exchange, message.user_id});
  });
  tracker_.reset();
}

}  // namespace sluice::amqp_module
