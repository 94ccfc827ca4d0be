#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/net/client_socket.hpp>

namespace sluice::net {
namespace {

using Clock = std::chrono::steady_clock;

/// A server that accepts the client's certificate nearly always sends a session ticket at once, which ends the wait.
constexpr Duration longest_wait_for_verdict = std::chrono::seconds(1);

}  // namespace

ClientSocket::ClientSocket(ClientOptions options, Network& network, const std::stop_token& stop)
    : options_(std::move(options)) {
  try {
    const std::vector<SocketAddress> addresses = resolve(options_.address, options_.timeout, stop);
    for (std::size_t index = 0; !stream_; ++index) {
      try {
        connect_to(addresses[index], network, stop);
      } catch (const Outage&) {
        if (index + 1 == addresses.size()) throw;
      }
    }
    if (options_.tls) begin_tls(stop);
  } catch (const Outage& outage) {
    throw Outage("cannot connect to {}: {}", options_.address.text(), outage.what());
  }
}

void ClientSocket::connect_to(const SocketAddress& address, Network& network, const std::stop_token& stop) {
  errno = ENETUNREACH;
  os::Descriptor socket(network.open_socket(*address.get()));
  const int number = socket.number();
  if (number < 0 || fcntl(number, F_SETFL, O_NONBLOCK) != 0) throw_system_error(errno);
  set_option(number, IPPROTO_TCP, TCP_NODELAY, 1);
  set_option(number, SOL_SOCKET, SO_KEEPALIVE, 1);
  if (options_.send_buffer) set_buffer_size(number, SO_SNDBUF, *options_.send_buffer);
  if (connect(number, address.get(), address.size) != 0) {
    if (errno != EINPROGRESS) throw_system_error(errno);
    if (!await_events(number, POLLOUT, options_.timeout, false, stop)) {
      throw Outage("no answer came within {}", to_text(options_.timeout));
    }
    if (const int code = get_option(number, SO_ERROR); code != 0) throw_system_error(code);
  }
  // If nothing listens on a local port, the kernel may pick that very port for this end, and connect it to itself.
  if (SocketAddress::of_socket(number).host_port() == address.host_port()) throw_system_error(ECONNREFUSED);
  stream_ = std::make_unique<Stream>(std::move(socket));
}

void ClientSocket::begin_tls(const std::stop_token& stop) {
  stream_->connect_tls(*options_.tls, options_.address.host);
  const Clock::time_point deadline = Clock::now() + options_.timeout;
  while (!stream_->handshake()) {
    if (!await_stream(deadline - Clock::now(), stop)) {
      throw Outage("the TLS handshake did not end within {}", to_text(options_.timeout));
    }
  }
  // Otherwise a client that only writes would not learn that all it sends is thrown away.
  if (options_.awaits_verdict && stream_->awaits_verdict() &&
      await_stream(std::min(options_.timeout, longest_wait_for_verdict), stop) && !stream_->has_input() &&
      stream_->has_ended()) {
    throw Outage("it closed the connection after the TLS handshake, perhaps for want of a certificate that it accepts");
  }
}

bool ClientSocket::await_events(int socket, short events, Duration wait, bool is_wakeable,
                                const std::stop_token& stop) const {
  const std::stop_callback on_stop(stop, [this] { stopped_.set(); });
  const Clock::time_point start = Clock::now();
  while (true) {
    std::array<pollfd, 3> watched{
        {{socket, events}, {stopped_.descriptor(), POLLIN}, {is_wakeable ? woken_.descriptor() : -1, POLLIN}}};
    await_any(watched, wait - (Clock::now() - start));
    if (watched[1].revents != 0) stopped_.clear();
    if (stop.stop_requested()) throw Stopped();
    if (watched[0].revents != 0) return true;
    if ((watched[2].revents != 0 && woken_.clear()) || Clock::now() - start >= wait) return false;
  }
}

bool ClientSocket::await_stream(Duration wait, const std::stop_token& stop) const {
  return await_events(stream_->descriptor(), stream_->waits_to_write() ? POLLOUT : POLLIN, wait, false, stop);
}

bool ClientSocket::await(Duration wait, const std::stop_token& stop) {
  const short events = stream_->waits_to_write() ? POLLIN | POLLOUT : POLLIN;
  return stream_->has_buffered_input() || await_events(stream_->descriptor(), events, wait, true, stop);
}

void ClientSocket::wake() const { woken_.set(); }

void ClientSocket::write(std::string_view bytes, const std::stop_token& stop) {
  try {
    while (!bytes.empty()) {
      const std::size_t size = stream_->write(bytes);
      bytes.remove_prefix(size);
      if (size == 0 && !await_stream(options_.timeout, stop)) {
        throw Outage("it has taken nothing for {}", to_text(options_.timeout));
      }
    }
  } catch (const Outage& outage) {
    throw Outage("cannot write to {}: {}", options_.address.text(), outage.what());
  }
}

std::size_t ClientSocket::read(std::span<char> buffer, Duration wait, const std::stop_token& stop) {
  try {
    const Clock::time_point start = Clock::now();
    while (true) {
      if (const std::size_t size = stream_->read(buffer); size > 0 || buffer.empty()) return size;
      if (stream_->has_ended()) throw Outage("it has closed the connection");
      const Duration left = wait - (Clock::now() - start);
      if (left <= Duration{} || !await(left, stop)) return 0;
    }
  } catch (const Outage& outage) {
    throw Outage("cannot read from {}: {}", options_.address.text(), outage.what());
  }
}

}  // namespace sluice::net
