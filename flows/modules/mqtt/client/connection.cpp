#include <algorithm>
#include <condition_variable>
#include <cstring>
#include <utility>

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <sluice/flows/modules/mqtt/client/connection.hpp>
#include <sluice/flows/modules/mqtt/client/reason_codes.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::mqtt_module {
namespace {

/// A longer packet is read in pieces. The longest topic must fit.
constexpr std::size_t input_bytes = kibibytes(256).bytes;

constexpr Duration longest_wait_for_close = std::chrono::seconds(1);

/// Mosquitto leaves Nagle's algorithm on. Of several small packets it then sends the first, and holds the others until
/// TCP has acknowledged that one, which Linux would delay by 40 ms.
void acknowledge_segments(int socket) {
  const int on = 1;
  setsockopt(socket, IPPROTO_TCP, TCP_QUICKACK, &on, sizeof(on));
}

}  // namespace

Connection::Connection(std::string uri, const net::ClientOptions& options, Network& network,
                       const std::stop_token& stop)
    : uri_(std::move(uri)), time_limit_(options.timeout), input_(input_bytes, '\0'), socket_(options, network, stop) {}

Connection::~Connection() {
  if (!keep_alive_.joinable()) return;
  keep_alive_.request_stop();
  keep_alive_.join();
  if (failure_) return;
  try {
    if (socket_.stream().write(disconnect_packet) < disconnect_packet.size()) return;
    // Closing with unread input resets the connection, and the broker may then miss the last acknowledgements.
    const Clock::time_point deadline = Clock::now() + longest_wait_for_close;
    while (Clock::now() < deadline) socket_.read(input_, deadline - Clock::now(), {});
  } catch (const Outage&) {
    return;  // The broker has closed its end.
  }
}

const ConnectAnswer& Connection::log_in(const ConnectRequest& request, const std::stop_token& stop) {
  std::string packet;
  write_connect(request, packet);
  send(packet, stop);
  version_ = request.version;
  answer_ = read_connack(version_, await(stop));
  if (answer_.code != 0) return answer_;

  const std::chrono::seconds agreed(answer_.keep_alive_seconds > 0 ? answer_.keep_alive_seconds
                                                                   : request.keep_alive_seconds);
  ping_interval_ = Duration(agreed) / 2;
  keep_alive_ = std::jthread([this](const std::stop_token& end) { keep_alive(end); });
  return answer_;
}

template <class Failure>
void Connection::break_with(const Failure& failure) {
  if (!failure_) failure_ = std::make_exception_ptr(failure);
  std::rethrow_exception(failure_);
}

void Connection::break_for_silence() {
  break_with(Outage("the broker {} has not answered for {}", uri_, to_text(time_limit_)));
}

void Connection::fail(std::string_view problem) {
  const Lock lock(mutex_);
  break_with(Outage("the broker {} {}", uri_, problem));
}

void Connection::write(std::string_view bytes, const std::stop_token& stop) {
  if (failure_) std::rethrow_exception(failure_);
  const Clock::time_point start = Clock::now();
  try {
    socket_.write(bytes, stop);
  } catch (const Stopped&) {
    failure_ = std::make_exception_ptr(Outage("a stop cut short a packet to the broker {}", uri_));
    throw;
  } catch (const Outage& outage) {
    if (Clock::now() - start >= time_limit_) break_with(outage);
    break_with(ConnectionClosed(outage.what(), std::nullopt));
  }
  last_written_ = Clock::now();
}

void Connection::send(std::string_view bytes, const std::stop_token& stop, std::string_view more_bytes) {
  const Lock lock(mutex_);
  if (!bytes.empty()) write(bytes, stop);
  if (!more_bytes.empty()) write(more_bytes, stop);
}

void Connection::write_ping(const std::stop_token& stop) {
  write(pingreq_packet, stop);
  ++pings_sent_;
  if (!silent_since_) silent_since_ = last_written_;
}

std::uint64_t Connection::ping(const std::stop_token& stop) {
  const Lock lock(mutex_);
  write_ping(stop);
  return pings_sent_;
}

/// Returns when the next is due.
Connection::Clock::time_point Connection::ping_if_due(const std::stop_token& stop) {
  if (!ping_interval_) return Clock::time_point::max();
  if (Clock::now() >= last_written_ + *ping_interval_) write_ping(stop);
  return last_written_ + *ping_interval_;
}

void Connection::keep_alive(const std::stop_token& end) {
  std::condition_variable_any timer;
  std::unique_lock lock(mutex_);
  try {
    while (!end.stop_requested()) timer.wait_until(lock, end, ping_if_due(end), [] { return false; });
  } catch (const Exception&) {
    return;  // The next call throws `failure_`.
  }
}

/// Reads more input, and returns false if none has come. It may do so before `wait` has passed.
bool Connection::fill(Duration wait, const std::stop_token& stop) {
  if (begin_ > 0) std::memmove(input_.data(), input_.data() + begin_, end_ - begin_);
  end_ -= std::exchange(begin_, 0);

  // The wait holds the mutex, so it must send the keep-alives too.
  const Lock lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
  const Clock::time_point next_ping = ping_if_due(stop);
  wait = std::min<Duration>(wait, next_ping - Clock::now());
  std::size_t size = 0;
  try {
    if (wait > Duration{}) acknowledge_segments(socket_.stream().descriptor());
    size = socket_.read(std::span(input_).subspan(end_), wait, stop);
  } catch (const Outage& outage) {
    break_with(ConnectionClosed(outage.what(), std::nullopt));
  }
  end_ += size;
  if (size > 0) silent_since_.reset();
  if (silent_since_ && Clock::now() - *silent_since_ >= time_limit_) break_for_silence();
  return size > 0;
}

void Connection::fill_or_fail(const std::stop_token& stop) {
  const Clock::time_point deadline = Clock::now() + time_limit_;
  while (!fill(deadline - Clock::now(), stop)) {
    if (Clock::now() < deadline) continue;
    const Lock lock(mutex_);
    break_for_silence();
  }
}

std::optional<Packet> Connection::take_packet() {
  const std::size_t skipped = std::min(unread_bytes_, end_ - begin_);
  begin_ += skipped;
  unread_bytes_ -= skipped;

  const std::string_view bytes = std::string_view(input_).substr(begin_, end_ - begin_);
  const std::optional<FixedHeader> header = read_fixed_header(bytes);
  if (!header || bytes.size() < std::min(header->header_bytes + header->body_bytes, input_bytes)) return std::nullopt;
  const std::string_view body = bytes.substr(header->header_bytes, header->body_bytes);
  begin_ += header->header_bytes + body.size();
  unread_bytes_ = header->body_bytes - body.size();

  const Packet packet{header->type, header->flags, body, unread_bytes_};
  if (packet.type == PacketType::pingresp) ++pings_answered_;
  if (packet.type == PacketType::disconnect) {
    const std::uint8_t code = read_disconnect(packet);
    const Lock lock(mutex_);
    break_with(
        ConnectionClosed(fmt::format("the broker {} closed the connection: {}", uri_, describe_reason(code)), code));
  }
  return packet;
}

std::optional<Packet> Connection::receive(Duration wait, const std::stop_token& stop) {
  std::optional<Packet> packet = take_packet();
  if (packet) return packet;
  const Clock::time_point deadline = Clock::now() + wait;
  while (!packet && (fill(deadline - Clock::now(), stop) || Clock::now() < deadline)) packet = take_packet();
  return packet;
}

Packet Connection::await(const std::stop_token& stop) {
  for (;; fill_or_fail(stop)) {
    if (const std::optional<Packet> packet = take_packet()) return *packet;
  }
}

void Connection::read_payload(const Message& message, const std::function<void(std::string_view)>& take,
                              const std::stop_token& stop) {
  take(message.payload);
  while (unread_bytes_ > 0) {
    if (begin_ == end_) fill_or_fail(stop);
    std::string_view piece = std::string_view(input_).substr(begin_, std::min(unread_bytes_, end_ - begin_));
    const std::size_t property_bytes = unread_bytes_ - std::min(unread_bytes_, message.payload_bytes);
    begin_ += piece.size();
    unread_bytes_ -= piece.size();
    piece.remove_prefix(std::min(property_bytes, piece.size()));
    take(piece);
  }
}

}  // namespace sluice::mqtt_module
