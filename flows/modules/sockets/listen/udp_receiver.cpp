// Receives datagrams. The kernel's buffer holds only a few hundred, so a thread empties it into a queue. While that is
// full the thread reads nothing, and the kernel drops and counts what does not fit.

#include <algorithm>
#include <array>
#include <atomic>
#include <charconv>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <thread>
#include <utility>

#include <linux/sock_diag.h>
#include <netinet/in.h>

#include <sluice/flows/modules/sockets/listen/receiver.hpp>
#include <sluice/flows/sdk/input_metrics.hpp>
#include <sluice/flows/sdk/socket_calls.hpp>

namespace sluice::sockets_module {
namespace {

constexpr std::size_t datagrams_per_read = 32;
/// No datagram is larger, so none is truncated.
constexpr std::size_t slot_bytes = kibibytes(64).bytes;
constexpr std::size_t max_queued_bytes = mebibytes(32).bytes;
constexpr std::size_t max_known_peers = 4096;

/// The kernel charges its buffer at least this much for a datagram.
constexpr std::size_t least_charged_bytes = 256;

constexpr Duration drop_check_interval = std::chrono::milliseconds(100);
constexpr Duration lookup_timeout = std::chrono::seconds(10);

/// Some senders put the count before a datagram's message too, as `logger --octet-count` does.
std::string_view without_octet_count(std::string_view datagram) {
  std::size_t count = 0;
  const std::string_view rest(std::from_chars(datagram.begin(), datagram.end(), count).ptr, datagram.end());
  return count > 0 && rest.starts_with(' ') && rest.size() - 1 == count ? rest.substr(1) : datagram;
}

class UdpReceiver final : public Receiver {
 public:
  UdpReceiver(const ListenerOptions& options, Step& step)
      : options_(options),
        metrics_(step.input_metrics()),
        socket_(open_listening_socket(options)),
        address_(net::SocketAddress::of_socket(socket_.number())),
        kernel_buffer_{static_cast<std::uint64_t>(net::get_option(socket_.number(), SO_RCVBUF))} {
    if (options.only_sender) accept_only(*options.only_sender, step);
    metrics_->count_dropped(0);
    slots_.extend(datagrams_per_read * slot_bytes);
    thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
  }

  net::HostPort address() const override { return address_.host_port(); }
  int descriptor() const override { return has_news_.descriptor(); }
  bool is_closed() const override { return socket_.number() < 0 && queue_.empty(); }

  bool receive(Block& block) override {
    const std::lock_guard lock(mutex_);
    if (queue_.empty()) {
      has_news_.clear();
      return false;
    }
    if (room() == 0) must_look_.set();
    Block& first = queue_.front();
    queued_count_ -= first.frames.size();
    queued_bytes_ -= first.memory_bytes();
    if (block.frames.empty()) {
      std::swap(block, first);
    } else {
      for (std::size_t frame = 0; const Block::Run& run : first.runs) {
        for (; frame < run.end; ++frame)
          block.add(run.peer, first.text(first.frames[frame]), first.frames[frame].ending);
      }
    }
    first.clear();
    spare_ = std::move(first);
    queue_.pop_front();
    return true;
  }

  std::optional<Duration> report(Step& step) override {
    drops_.count(unreported_drops_.exchange(0));
    return drops_.report(step, [this](std::uint64_t count) {
      return fmt::format(
          "{} datagrams were dropped, because they came faster than the flow took them. To bear longer bursts raise {} "
          "({}), or {} and net.core.rmem_max (the kernel grants {})",
          count, listener_property::queue_size, options_.queue_size, listener_property::socket_buffer,
          to_text(ByteSize{kernel_buffer_.bytes / 2}));
    });
  }

  void close() override {
    if (socket_.number() < 0) return;
    thread_ = {};
    // One buffer's worth, so that a steady sender cannot hold up the stop.
    for (std::uint64_t taken = 0, last = 1; last > 0 && taken <= kernel_buffer_.bytes; taken += last) {
      last = read(datagrams_per_read);
    }
    count_drops();
    drops_.allow_now();
    socket_.reset();
  }

 private:
  void accept_only(const net::HostPort& sender, Step& step) {
    try {
      const std::vector<net::SocketAddress> addresses = net::resolve(sender, lookup_timeout, step.stop_token());
      const auto same = std::ranges::find(addresses, address_.family(), &net::SocketAddress::family);
      const net::SocketAddress& chosen = same != addresses.end() ? *same : addresses.front();
      if (connect(socket_.number(), chosen.get(), chosen.size) != 0) net::throw_system_error();
      only_sender_ = chosen.host_port();
    } catch (const Outage& outage) {
      throw Outage("cannot listen for the Sending Host {} on {}: {}", sender.text(), address().text(), outage.what());
    }
  }

  /// For how many more datagrams. Needs the mutex.
  std::size_t room() const {
    return queued_bytes_ >= max_queued_bytes ? 0 : options_.queue_size - std::min(queued_count_, options_.queue_size);
  }

  void run(const std::stop_token& stop) {
    const std::stop_callback on_stop(stop, [this] { must_look_.set(); });
    constexpr Clock::time_point never = Clock::time_point::max();
    Clock::time_point next_drop_check = never;
    while (!stop.stop_requested()) {
      std::unique_lock lock(mutex_);
      const std::size_t most = std::min(room(), datagrams_per_read);
      lock.unlock();
      const bool has_read = most > 0 && read(most) > 0;

      const Clock::time_point now = Clock::now();
      if (now >= next_drop_check) {
        count_drops();
        next_drop_check = never;
      }
      if (next_drop_check == never && (has_read || most == 0)) next_drop_check = now + drop_check_interval;
      if (has_read) continue;
      std::array<pollfd, 2> watched{{{must_look_.descriptor(), POLLIN}, {most > 0 ? socket_.number() : -1, POLLIN}}};
      net::await_any(watched, next_drop_check - now);
      if (watched[0].revents != 0) must_look_.clear();
    }
  }

  /// Returns the least that the kernel had charged for what it has read.
  std::size_t read(std::size_t most) {
    std::array<mmsghdr, datagrams_per_read> headers{};
    std::array<iovec, datagrams_per_read> slots{};
    std::array<SenderKey, datagrams_per_read> senders{};
    for (std::size_t index = 0; index < most; ++index) {
      slots[index] = {slots_.data() + index * slot_bytes, slot_bytes};
      headers[index].msg_hdr = {senders[index].data(), sizeof(SenderKey), &slots[index], 1};
    }
    const int count = recvmmsg(socket_.number(), headers.data(), static_cast<unsigned>(most), 0, nullptr);
    if (count <= 0) return 0;

    std::size_t charged = 0;
    const std::lock_guard lock(mutex_);
    if (queue_.empty()) has_news_.set();
    for (std::size_t index = 0; std::cmp_less(index, count); ++index) {
      const std::string_view datagram(slots_.data() + index * slot_bytes, headers[index].msg_len);
      charged += std::max(datagram.size(), least_charged_bytes);
      if (!datagram.empty()) enqueue(datagram, peer_for(senders[index]));
    }
    return charged;
  }

  void enqueue(std::string_view datagram, const std::shared_ptr<const Peer>& peer) {
    // Others could send between bind() and connect().
    if (only_sender_ && peer->address != *only_sender_) return;
    if (options_.framing.counts_octets) datagram = without_octet_count(datagram);
    if (queue_.empty() || queue_.back().bytes.size() + datagram.size() > Block::usual_bytes) {
      queue_.push_back(std::exchange(spare_, {}));
      queue_.back().bytes.reserve(Block::usual_bytes);
    }
    Block& block = queue_.back();
    queued_bytes_ -= block.memory_bytes();
    block.add(peer, datagram,
              datagram.size() > options_.framing.max_message_bytes ? Ending::too_long : Ending::complete);
    queued_bytes_ += block.memory_bytes();
    ++queued_count_;
  }

  using SenderKey = std::array<char, sizeof(sockaddr_in6)>;

  const std::shared_ptr<const Peer>& peer_for(const SenderKey& key) {
    if (peers_.size() > max_known_peers) peers_.clear();
    std::shared_ptr<const Peer>& peer = peers_[key];
    if (!peer) {
      net::SocketAddress address;
      std::memcpy(&address.storage, key.data(), key.size());
      peer = std::make_shared<Peer>(Peer{address.host_port()});
    }
    return peer;
  }

  void count_drops() {
    std::array<std::uint32_t, SK_MEMINFO_VARS> memory{};
    socklen_t size = sizeof(memory);
    if (getsockopt(socket_.number(), SOL_SOCKET, SO_MEMINFO, memory.data(), &size) != 0) return;
    const std::uint32_t total = memory[SK_MEMINFO_DROPS];
    const std::uint32_t added = total - std::exchange(kernel_drops_, total);
    if (added == 0) return;
    metrics_->count_dropped(added);
    unreported_drops_ += added;
    has_news_.set();
  }

  const ListenerOptions& options_;
  std::shared_ptr<InputMetrics> metrics_;
  os::Descriptor socket_;
  net::SocketAddress address_;
  ByteSize kernel_buffer_;  ///< twice what was granted, since the kernel counts its own overhead
  std::optional<net::HostPort> only_sender_;
  WarningLimiter drops_;

  // The thread's, until close().
  ByteBuffer slots_;
  std::map<SenderKey, std::shared_ptr<const Peer>> peers_;
  std::uint32_t kernel_drops_ = 0;

  std::mutex mutex_;  ///< guards the next four
  std::deque<Block> queue_;
  Block spare_;
  std::size_t queued_count_ = 0;
  std::size_t queued_bytes_ = 0;

  std::atomic<std::uint64_t> unreported_drops_ = 0;
  net::PollableEvent has_news_;   ///< for the source's thread
  net::PollableEvent must_look_;  ///< for the reading thread: there is room again, or it is to end
  std::jthread thread_;
};

}  // namespace

std::unique_ptr<Receiver> listen_on_udp(const ListenerOptions& options, Step& step) {
  return std::make_unique<UdpReceiver>(options, step);
}

}  // namespace sluice::sockets_module
