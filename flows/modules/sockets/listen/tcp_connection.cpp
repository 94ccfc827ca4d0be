#include <utility>

#include <sluice/flows/modules/sockets/listen/tcp_connection.hpp>
#include <sluice/flows/sdk/socket_calls.hpp>

namespace sluice::sockets_module {

TcpConnection::TcpConnection(os::Descriptor socket, net::HostPort address, const Framing& framing, ssl_ctx_st* tls)
    : stream_(std::move(socket)),
      peer_(std::make_shared<Peer>(Peer{std::move(address)})),
      framer_(framing),
      is_in_handshake_(tls != nullptr) {
  if (tls != nullptr) stream_.accept_tls(*tls);
}

bool TcpConnection::finish_handshake() {
  if (!stream_.handshake()) return false;
  is_in_handshake_ = false;
  last_input_ = Clock::now();
  peer_->identity = net::peer_identity(stream_.tls());
  if (is_asked_to_close_) ask_to_close();
  return true;
}

TcpConnection::ReadResult TcpConnection::read(Block& block) {
  ReadResult result;
  try {
    if (is_in_handshake_ && !finish_handshake()) return result;
  } catch (const Outage& outage) {
    // A check of the port's health connects and closes at once.
    return {.has_ended = true, .failure = stream_.has_ended() && !is_interrupted_ ? "" : outage.what()};
  }

  const std::span<char> space = framer_.prepare(block);
  std::size_t size = 0;
  std::optional<Ending> end;
  try {
    // With room for a whole record in each read, no input stays in the TLS library, where epoll would not see it.
    for (std::size_t last = 1; last > 0 && space.size() - size >= Block::least_read_bytes; size += last) {
      last = stream_.read(space.subspan(size));
    }
    if (stream_.has_ended()) end = is_interrupted_ ? Ending::cut_off : Ending::closed;
  } catch (const Outage& outage) {
    end = Ending::cut_off;
    if (!is_interrupted_) result.failure = outage.what();
  }
  if (size > 0) last_input_ = Clock::now();
  result.has_lost_message = !framer_.consume(block, size, end);
  block.end_run(peer_);
  result.has_ended = end.has_value();
  if (end == Ending::closed) stream_.shut_down_writing();
  return result;
}

void TcpConnection::note_interruption() {
  is_interrupted_ = is_interrupted_ || !net::await_one(stream_.descriptor(), POLLRDHUP, {});
}

void TcpConnection::ask_to_close() {
  is_asked_to_close_ = true;
  if (is_in_handshake_) return;
  note_interruption();
  stream_.shut_down_writing();
}

// Once both halves are shut down, Linux answers new data with a reset and keeps the data that it already has.
void TcpConnection::cut() {
  if (!is_asked_to_close_) ask_to_close();
  note_interruption();
  shutdown(stream_.descriptor(), SHUT_RDWR);
}

bool TcpConnection::is_idle_since(Clock::time_point time) const {
  return last_input_ <= time && !net::await_one(stream_.descriptor(), POLLIN, {});
}

}  // namespace sluice::sockets_module
