// Sends datagrams. The socket is connected, so that the kernel tells when the receiver's host refuses them.

#include <algorithm>
#include <array>
#include <chrono>
#include <cstring>
#include <thread>
#include <vector>

#include <linux/errqueue.h>
#include <netinet/in.h>

#include <sluice/flows/modules/sockets/send/link.hpp>
#include <sluice/flows/sdk/socket_calls.hpp>

namespace sluice::sockets_module {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t datagrams_per_call = 256;
constexpr Duration stop_check_interval = std::chrono::milliseconds(50);

/// After a refusal, one datagram is sent alone and must go unrefused for this long. Otherwise each try would lose a
/// batch before the next refusal is back.
constexpr Duration probe_time = std::chrono::milliseconds(250);

class UdpLink final : public Link {
 public:
  explicit UdpLink(const SenderOptions& options) : options_(options) {}

  bool is_usable() override { return true; }
  int input_descriptor() const override { return -1; }

  void send(std::string_view bytes, std::span<const std::size_t> ends, Step& step) override {
    try {
      if (socket_.number() < 0) open(step);
      for (std::size_t sent = 0; sent < ends.size();) {
        sent += send_some(bytes, ends, sent, step);
        if (was_refused_) net::await_one(socket_.number(), 0, probe_time);
        check_refusal();
        was_refused_ = false;
      }
    } catch (const Outage& outage) {
      socket_.reset();
      was_refused_ = true;
      ++failures_;
      throw Outage("cannot send datagrams to {}: {}", options_.address.text(), outage.what());
    }
  }

  void confirm(bool /*is_last*/, Step& /*step*/) override {}

 private:
  /// Takes the host's addresses in turn, those of IPv4 first, which is where listeners are by default.
  void open(Step& step) {
    std::vector<net::SocketAddress> addresses = net::resolve(options_.address, options_.timeout, step.stop_token());
    std::ranges::stable_partition(addresses, [](const net::SocketAddress& it) { return it.family() == AF_INET; });
    const net::SocketAddress& address = addresses[failures_ % addresses.size()];
    socket_ = net::checked(socket(address.family(), SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    if (address.family() == AF_INET) net::set_option(socket_.number(), IPPROTO_IP, IP_RECVERR, 1);
    if (address.family() == AF_INET6) net::set_option(socket_.number(), IPPROTO_IPV6, IPV6_RECVERR, 1);
    net::set_buffer_size(socket_.number(), SO_SNDBUF, options_.send_buffer);
    if (connect(socket_.number(), address.get(), address.size) != 0) net::throw_system_error();
    // The kernel may have picked the very port on which nothing listens.
    if (net::SocketAddress::of_socket(socket_.number()).host_port() == address.host_port()) {
      net::throw_system_error(ECONNREFUSED);
    }
  }

  /// sendmmsg() forgets the error that ends it early, so this reads the socket's queue of errors.
  void check_refusal() const {
    alignas(cmsghdr) std::array<char, 256> control{};
    msghdr message{.msg_control = control.data(), .msg_controllen = control.size()};
    if (recvmsg(socket_.number(), &message, MSG_ERRQUEUE) < 0) return;
    sock_extended_err error{.ee_errno = ECONNREFUSED};
    if (const cmsghdr* first = CMSG_FIRSTHDR(&message)) std::memcpy(&error, CMSG_DATA(first), sizeof(error));
    net::throw_system_error(static_cast<int>(error.ee_errno));
  }

  std::size_t send_some(std::string_view bytes, std::span<const std::size_t> ends, std::size_t first, Step& step) {
    const std::size_t count = was_refused_ ? 1 : std::min(ends.size() - first, datagrams_per_call);
    for (std::size_t index = 0; index < count; ++index) {
      const std::size_t start = first + index == 0 ? 0 : ends[first + index - 1];
      parts_[index] = {const_cast<char*>(bytes.data()) + start, ends[first + index] - start};
      headers_[index].msg_hdr = {.msg_iov = &parts_[index], .msg_iovlen = 1};
    }
    const Clock::time_point deadline = Clock::now() + options_.timeout;
    while (true) {
      const int sent = sendmmsg(socket_.number(), headers_.data(), static_cast<unsigned>(count), MSG_NOSIGNAL);
      if (sent > 0) return static_cast<std::size_t>(sent);
      const int code = errno;
      if (code != EAGAIN && code != EINTR && code != ENOBUFS) net::throw_system_error(code);
      if (step.stop_token().stop_requested()) throw Stopped();
      if (Clock::now() >= deadline) throw Outage("the network has taken none for {}", to_text(options_.timeout));
      // No event tells when the interface's own queue has room again.
      if (code == ENOBUFS) std::this_thread::sleep_for(std::chrono::milliseconds(1));
      net::await_one(socket_.number(), POLLOUT, stop_check_interval);
    }
  }

  const SenderOptions& options_;
  os::Descriptor socket_;
  bool was_refused_ = false;
  std::size_t failures_ = 0;
  std::array<mmsghdr, datagrams_per_call> headers_{};
  std::array<iovec, datagrams_per_call> parts_{};
};

}  // namespace

std::unique_ptr<Link> connect_over_udp(const SenderOptions& options) { return std::make_unique<UdpLink>(options); }

}  // namespace sluice::sockets_module
