#include <algorithm>
#include <utility>

#include <sluice/flows/modules/amqp/publish/confirm_tracker.hpp>
#include <sluice/flows/modules/amqp/publish/message_encoder.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::amqp_module {

using State = OutgoingMessage::State;

void ConfirmTracker::note_sent(std::size_t index) {
  if (outstanding_ == 0) {
    first_tag_ += sent_.size();
    sent_.clear();
    oldest_ = after_return_ = 0;
  }
  sent_.emplace_back(index);
  batch_.messages[index].state = State::sent;
  ++outstanding_;
}

void ConfirmTracker::answer(std::uint64_t tag, bool covers_earlier, const Answered& answered) {
  if (tag < first_tag_) return;
  const std::size_t end = std::min<std::uint64_t>(tag - first_tag_ + 1, sent_.size());
  for (std::size_t at = covers_earlier ? oldest_ : tag - first_tag_; at < end; ++at) {
    if (const std::optional<std::size_t> index = std::exchange(sent_[at], std::nullopt)) {
      --outstanding_;
      answered(*index);
    }
  }
  while (oldest_ < sent_.size() && !sent_[oldest_]) ++oldest_;
}

void ConfirmTracker::begin_return(const amqp_basic_return_t& method) {
  const std::string_view exchange = text_of(method.exchange);
  returned_.emplace().reason = fmt::format(
      "the broker has returned the message ({}): {} leads to no queue for the routing key {}",
      text_of(method.reply_text), exchange.empty() ? "the default exchange" : "the exchange " + quote(exchange),
      quote(text_of(method.routing_key)));
  append_publish_method(returned_->method, exchange, text_of(method.routing_key));
}

void ConfirmTracker::continue_return(const Frame& frame) {
  if (!returned_) return;
  if (frame.type == AMQP_FRAME_HEADER) {
    returned_->header = frame.payload;
    returned_->missing_bytes = frame.body_size();
  } else {
    // A larger body was sent alone, and need not be compared.
    if (returned_->body.size() <= MessageEncoder::largest_buffered_body.bytes) returned_->body += frame.payload;
    returned_->missing_bytes -= std::min<std::uint64_t>(frame.payload.size(), returned_->missing_bytes);
  }
  if (returned_->missing_bytes == 0) match(*std::exchange(returned_, std::nullopt));
}

// A returned message has no tag, so it is recognized by its bytes. Of equal messages, any will do.
void ConfirmTracker::match(const Returned& returned) {
  const auto mark = [&](std::size_t at, State state) {
    OutgoingMessage& message = batch_.messages[*sent_[at]];
    message.state = state;
    message.refusal = returned.reason;
  };
  ByteBuffer body;
  append_body(body, returned.body, frame_max_);
  std::vector<std::size_t> others;
  std::vector<std::size_t> similar;
  for (std::size_t at = std::max(oldest_, after_return_); at < sent_.size(); ++at) {
    if (!sent_[at]) continue;
    const OutgoingMessage& it = batch_.messages[*sent_[at]];
    if (batch_.between(it.method_at, it.header_at) != returned.method.view() ||
        batch_.between(it.body_at, it.end) != body.view()) {
      others.push_back(at);
    } else if (Frame::parse(batch_.between(it.header_at, it.body_at))->payload != returned.header) {
      similar.push_back(at);
    } else {
      after_return_ = at + 1;
      return mark(at, State::returned);
    }
  }
  // The broker has changed it, as by adding a timestamp.
  const std::vector<std::size_t>& candidates = similar.empty() ? others : similar;
  for (const std::size_t at : candidates) mark(at, candidates.size() == 1 ? State::returned : State::perhaps_returned);
}

}  // namespace sluice::amqp_module
