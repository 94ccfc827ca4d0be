#include <algorithm>
#include <cstring>

#include <sluice/flows/base/assert.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/net/http/connection.hpp>

namespace sluice::http {
namespace {

constexpr std::size_t least_read_bytes = kibibytes(4).bytes;
constexpr std::size_t piece_bytes = kibibytes(128).bytes;

/// The deadline moves each time this much of a body has arrived, so a byte now and then does not extend it.
constexpr std::size_t progress_bytes = kibibytes(4).bytes;

/// Closing on unread input resets the connection, and the client could lose the answer. So it gets this long to see it.
constexpr Duration drain_time = std::chrono::seconds(5);

}  // namespace

/// A response that is being sent. Its `on_sent` is called whether or not that succeeds.
struct Connection::PendingResponse {
  explicit PendingResponse(Response given) : response(std::move(given)) {}
  ~PendingResponse() {
    if (response.on_sent) response.on_sent(is_sent);
  }

  Response response;
  bool is_sent = false;
};

class Connection::Answer final : public Reply {
 public:
  explicit Answer(Connection& connection)
      : server_thread_(connection.server_state_.server_thread),
        connection_(connection.weak_from_this()),
        serial_(connection.serial_) {}

  ~Answer() override {
    if (server_thread_) send(Response::plain_text(503, "the request could not be dealt with"));
  }

  void send(Response response) override {
    SLUICE_ASSERT(server_thread_ != nullptr);  // a request is answered once
    std::exchange(server_thread_, nullptr)
        ->post(
            [target = connection_, serial = serial_, pending = std::make_shared<PendingResponse>(std::move(response))] {
              const std::shared_ptr<Connection> connection = target.lock();
              if (connection && connection->phase_ == Phase::waiting && connection->serial_ == serial) {
                connection->send(pending);
              }
            });
  }

 private:
  std::shared_ptr<ServerThreadHandle> server_thread_;
  std::weak_ptr<Connection> connection_;
  std::uint64_t serial_;
};

Connection::Connection(ServerState& server_state)
    : server_state_(server_state), parser_(server_state.options.max_head_bytes) {}

// The deadline moves at each request, and the timer only when it must.
void Connection::allow(Duration time) {
  deadline_ = Clock::now() + time;
  if (deadline_ < timer_expiry_) set_timer(timer_expiry_ = deadline_);
}

void Connection::on_timer() {
  timer_expiry_ = Clock::time_point::max();
  if (deadline_ == timer_expiry_) return;
  if (Clock::now() < deadline_) return set_timer(timer_expiry_ = deadline_);
  if (phase_ == Phase::throttled) {
    phase_ = Phase::body;
    allow(timeout());
    advance();
  } else if (phase_ == Phase::waiting) {
    refuse({503, "no answer came in time"});
  } else {
    close();
  }
}

void Connection::start(std::shared_ptr<const Peer> peer) {
  peer_ = std::move(peer);
  next_request();
}

void Connection::shut_down() {
  // A short write is made at once.
  if (phase_ == Phase::waiting) refuse({503, "the server is stopping"});
  close();
}

void Connection::close() {
  if (std::exchange(phase_, Phase::closed) == Phase::closed) return;
  receiver_.reset();
  pending_.reset();
  disconnect();
}

void Connection::next_request() {
  ++serial_;
  parser_.reset();
  is_head_request_ = false;
  phase_ = input_.empty() ? Phase::idle : Phase::head;
  allow(timeout());
  advance();
}

void Connection::read_more() {
  const std::size_t kept = input_.size();
  if (kept > 0) std::memmove(buffer_.data(), input_.data(), kept);
  buffer_.resize(std::max(buffer_.size(), kept + (phase_ == Phase::body ? piece_bytes / 2 : least_read_bytes)));
  input_ = {buffer_.data(), kept};
  read(std::span(buffer_).subspan(kept));
}

void Connection::on_read(std::size_t size) {
  if (phase_ == Phase::draining) return read_more();
  input_ = {input_.data(), input_.size() + size};
  SLUICE_ASSERT(input_.size() <= buffer_.size());
  progress_ += size;
  if (phase_ == Phase::idle || (phase_ == Phase::body && progress_ >= progress_bytes)) {
    if (phase_ == Phase::idle) phase_ = Phase::head;
    progress_ = 0;
    allow(timeout());
  }
  advance();
}

void Connection::advance() {
  try {
    parse();
  } catch (const RequestError& refusal) {
    refuse(refusal);
  } catch (const Outage&) {
    refuse({503, "the request cannot be stored just now"});
  } catch (const std::exception&) {
    refuse({500, "the request could not be dealt with"});
  }
}

void Connection::parse() {
  if (!parser_.has_head()) {
    std::optional<Request> request = parser_.read_head(input_);
    if (!request) return read_more();
    request->peer = peer_;
    is_head_request_ = request->method == "HEAD";
    expects_continue_ = equals_ignoring_case(header_text(request->headers, "Expect"), "100-continue");
    phase_ = Phase::body;
    allow(timeout());
    receiver_ = server_state_.handler(std::move(*request));
  }

  const std::size_t size = input_.size();
  parser_.read_body(input_, receiver_.get());
  if (const std::optional<ByteSize> rate = server_state_.options.max_per_second; rate && input_.size() < size) {
    const Clock::time_point now = Clock::now();
    server_state_.next_read_time =
        std::max(server_state_.next_read_time, now) + Duration((size - input_.size()) * std::nano::den / rate->bytes);
    phase_ = Phase::throttled;
    return allow(server_state_.next_read_time - now);
  }

  if (parser_.is_done()) {
    phase_ = Phase::waiting;
    deadline_ = Clock::time_point::max();
    if (server_state_.options.answer_timeout) allow(*server_state_.options.answer_timeout);
    std::exchange(receiver_, nullptr)->finish(std::make_shared<Answer>(*this));
  } else if (std::exchange(expects_continue_, false)) {
    write("HTTP/1.1 100 Continue\r\n\r\n");
  } else {
    read_more();
  }
}

void Connection::refuse(const RequestError& refusal) {
  receiver_.reset();
  // If all of the body is here, the connection is good for another request.
  try {
    if (parser_.has_head() && refusal.status() != 400) parser_.read_body(input_, nullptr);
  } catch (const RequestError&) {
    parser_.reset();
  }
  send(std::make_shared<PendingResponse>(refusal.response()));
}

void Connection::send(std::shared_ptr<PendingResponse> pending) {
  pending_ = std::move(pending);
  Response& response = pending_->response;
  phase_ = Phase::sending;
  keeps_alive_ = parser_.keeps_alive() && !server_state_.has_waiting_clients;
  output_ = response_head(response, keeps_alive_);
  if (is_head_request_ || !has_body(response.status)) {
    response.content = {};
  } else {
    output_ += response.text;
  }
  content_sent_ = 0;
  send_more();
}

void Connection::send_more() {
  const Content& content = pending_->response.content;
  const std::size_t start = output_.size();
  output_.resize(start + std::min<std::uint64_t>(piece_bytes, content.size() - content_sent_));
  try {
    content_sent_ += content.read(content_sent_, std::span(output_).subspan(start));
  } catch (const Exception&) {
    return close();
  }
  allow(timeout());
  write(output_);
}

void Connection::on_written() {
  if (phase_ == Phase::body) return read_more();
  output_.clear();
  if (content_sent_ < pending_->response.content.size()) return send_more();
  std::exchange(pending_, nullptr)->is_sent = true;
  if (keeps_alive_) return next_request();
  phase_ = Phase::draining;
  input_ = {};
  stop_sending();
  allow(std::min(timeout(), drain_time));
  read_more();
}

}  // namespace sluice::http
