// Receives over TCP and TLS. All reads happen within the listener's poll, so under back pressure nothing is read and
// the senders wait.

#include <algorithm>
#include <array>
#include <unordered_map>
#include <utility>
#include <vector>

#include <openssl/ssl.h>

#include <sluice/flows/modules/sockets/listen/epoll.hpp>
#include <sluice/flows/modules/sockets/listen/tcp_connection.hpp>
#include <sluice/flows/sdk/input_metrics.hpp>

namespace sluice::sockets_module {
namespace {

using std::chrono::milliseconds;

/// Further connections wait in the kernel's backlog. One with TLS takes some 30 KB of memory.
constexpr std::size_t max_plain_connections = 16384;
constexpr std::size_t max_tls_connections = 4096;

/// Beyond this much for all connections, their unfinished messages go to the disk, except the small ones.
constexpr std::size_t max_unfinished_bytes = mebibytes(32).bytes;
constexpr std::size_t least_spilled_bytes = kibibytes(1).bytes;

constexpr Duration handshake_timeout = std::chrono::seconds(30);
constexpr Duration longest_tick = std::chrono::seconds(1);

/// At a stop, senders may finish until all are quiet for the first time, or for the second time in all.
constexpr Duration closing_quiet_time = milliseconds(100);
constexpr Duration longest_closing_time = std::chrono::seconds(1);

std::shared_ptr<ssl_ctx_st> tls_context(const ListenerOptions& options) {
  if (!options.tls) return nullptr;
  std::shared_ptr<ssl_ctx_st> context = net::server_context(options.tls->load(), options.client_certificate);
  // A sender that never reads would close with a session ticket unread. Its kernel then resets the connection, and
  // discards what it had not yet sent.
  SSL_CTX_set_num_tickets(context.get(), 0);
  SSL_CTX_set_session_cache_mode(context.get(), SSL_SESS_CACHE_OFF);
  return context;
}

class TcpReceiver final : public Receiver {
 public:
  TcpReceiver(const ListenerOptions& options, std::function<std::unique_ptr<ContentWriter>()> new_writer, Step& step)
      : options_(options),
        new_writer_(std::move(new_writer)),
        metrics_(step.input_metrics()),
        tls_(tls_context(options)),
        max_connections_(std::min(tls_ ? max_tls_connections : max_plain_connections, os::descriptor_limit() / 4)),
        listener_(open_listening_socket(options)),
        address_(net::SocketAddress::of_socket(listener_.number()).host_port()) {
    epoll_.add(listener_.number(), EPOLLIN);
    epoll_.add(timer_.descriptor(), EPOLLIN);
  }

  net::HostPort address() const override { return address_; }
  int descriptor() const override { return epoll_.descriptor(); }
  bool is_closed() const override { return listener_.number() < 0 && connections_.empty(); }

  bool receive(Block& block) override {
    if (closing_since_) {
      accept_backlog();
      cut_when_due();
    }
    if (ready_.empty()) ready_ = epoll_.ready(events_, false);
    if (ready_.empty()) return false;
    while (!ready_.empty() && !block.is_full()) {
      if (unfinished_bytes_ > max_unfinished_bytes) spill();
      const int descriptor = ready_.front().data.fd;
      ready_ = ready_.subspan(1);
      if (descriptor == timer_.descriptor()) {
        tick();
      } else if (descriptor == listener_.number()) {
        accept_some(events_.size());
      } else if (const auto connection = connections_.find(descriptor); connection != connections_.end()) {
        read(connection, block);
      }
    }
    if (closing_since_) last_input_ = Clock::now();
    return true;
  }

  std::optional<Duration> report(Step& step) override {
    return problems_.report(step, [this](std::uint64_t count) {
      return count == 1 ? last_problem_ : fmt::format("{} (the last of {} such warnings)", last_problem_, count);
    });
  }

  void close() override {
    if (closing_since_) return;
    closing_since_ = last_input_ = Clock::now();
    epoll_.remove(listener_.number());
    ready_ = {};
    // The port closes first, so that a sender that is asked to close cannot connect again.
    accept_backlog();
    for (auto& [descriptor, connection] : connections_) connection.ask_to_close();
  }

 private:
  using Connections = std::unordered_map<int, TcpConnection>;

  void warn(std::string problem) {
    last_problem_ = std::move(problem);
    problems_.count(1);
  }

  void accept_some(std::size_t most) {
    for (std::size_t count = 0; count < most; ++count) {
      if (connections_.size() >= max_connections_) {
        if (count > 0) return;  // perhaps none waits
        return pause_accepting(fmt::format("it has {}, which is the limit", connections_.size()));
      }
      try {
        if (!accept_one()) return;
      } catch (const Outage& outage) {
        return pause_accepting(outage.what());
      }
    }
  }

  /// Returns false if none waits. Throws Outage.
  bool accept_one() {
    net::SocketAddress peer;
    os::Descriptor socket(accept4(listener_.number(), peer.get(), &peer.size, SOCK_CLOEXEC | SOCK_NONBLOCK));
    const int number = socket.number();
    if (number < 0 && errno == EAGAIN) return false;
    if (number < 0 && (errno == ECONNABORTED || errno == EINTR)) return true;
    if (number < 0) net::throw_system_error();
    epoll_.add(number, EPOLLIN);
    const auto added =
        connections_.try_emplace(number, std::move(socket), peer.host_port(), options_.framing, tls_.get()).first;
    if (has_cut_all_) added->second.cut();
    if (tls_ || options_.idle_timeout > Duration{}) request_tick();
    return true;
  }

  /// The kernel has acknowledged data of the connections in its backlog too, so the port closes only once they are all
  /// accepted. They keep to the limit, since the commit needs descriptors as well.
  void accept_backlog() {
    while (listener_.number() >= 0 && connections_.size() < max_connections_) {
      try {
        if (!accept_one() || ++accepted_while_closing_ > SOMAXCONN) listener_.reset();
      } catch (const Outage& outage) {
        if (!connections_.empty()) return;
        problems_.allow_now();
        warn(fmt::format("the input of the connections that still waited is lost: {}", outage.what()));
        listener_.reset();
      }
    }
  }

  void pause_accepting(std::string_view reason) {
    warn(fmt::format("new connections must wait: {}. Raise the limit on open files, or have idle ones closed", reason));
    is_accepting_ = false;
    epoll_.change(listener_.number(), 0);
    request_tick();
  }

  void resume_accepting() {
    if (!closing_since_ && !std::exchange(is_accepting_, true)) epoll_.change(listener_.number(), EPOLLIN);
  }

  void read(Connections::iterator entry, Block& block) {
    auto& [descriptor, connection] = *entry;
    const bool waited_to_write = connection.waits_to_write();
    const std::size_t held_before = connection.framer().memory_bytes();
    const TcpConnection::ReadResult result = connection.read(block);
    unfinished_bytes_ = unfinished_bytes_ - held_before + connection.framer().memory_bytes();
    if (!result.failure.empty()) {
      warn(fmt::format("the connection from {} failed: {}", connection.address().text(), result.failure));
    }
    if (result.has_lost_message) {
      metrics_->count_dropped(1);
      warn(fmt::format("a message from {} is lost: its start cannot be read from the disk",
                       connection.address().text()));
    }
    if (result.has_ended) {
      epoll_.remove(descriptor);
      connections_.erase(entry);
      resume_accepting();
    } else if (connection.waits_to_write() != waited_to_write) {
      epoll_.change(descriptor, waited_to_write ? EPOLLIN : EPOLLOUT);
    }
  }

  void spill() {
    const std::unique_ptr<ContentWriter> writer = new_writer_();
    std::vector<std::pair<Framer*, Content>> copies;
    std::shared_ptr<const void> hold;
    for (auto& [descriptor, connection] : connections_) {
      Framer& framer = connection.framer();
      if (framer.memory_bytes() <= least_spilled_bytes) continue;
      writer->write(framer.held());
      if (!hold) hold = writer->hold();
      copies.emplace_back(&framer, writer->finish());
    }
    writer->flush();
    for (const auto& [framer, copy] : copies) {
      unfinished_bytes_ -= framer->memory_bytes();
      framer->spill(copy, hold);
    }
  }

  void request_tick() {
    if (std::exchange(has_tick_, true)) return;
    const Duration idle = options_.idle_timeout;
    timer_.set(idle > Duration{} ? std::clamp<Duration>(idle / 4, milliseconds(10), longest_tick) : longest_tick);
  }

  void tick() {
    timer_.clear();
    has_tick_ = false;
    if (closing_since_) return;
    resume_accepting();
    const Clock::time_point now = Clock::now();
    for (auto& [descriptor, connection] : connections_) {
      const Duration timeout = connection.is_in_handshake() ? handshake_timeout : options_.idle_timeout;
      if (timeout == Duration{}) continue;
      if (connection.is_idle_since(now - timeout)) connection.cut();
      request_tick();
    }
  }

  void cut_when_due() {
    const Clock::time_point now = Clock::now();
    if (now < last_input_ + closing_quiet_time && now < *closing_since_ + longest_closing_time) return;
    if (std::exchange(has_cut_all_, true)) return;
    for (auto& [descriptor, connection] : connections_) connection.cut();
  }

  const ListenerOptions& options_;
  std::function<std::unique_ptr<ContentWriter>()> new_writer_;
  std::shared_ptr<InputMetrics> metrics_;
  std::shared_ptr<ssl_ctx_st> tls_;
  std::size_t max_connections_;
  os::Descriptor listener_;
  net::HostPort address_;
  Epoll epoll_;
  PollableTimer timer_;
  bool has_tick_ = false;
  bool is_accepting_ = true;

  Connections connections_;           ///< by their descriptors
  std::size_t unfinished_bytes_ = 0;  ///< in memory
  std::array<epoll_event, 64> events_{};
  std::span<epoll_event> ready_;  ///< those that have not had their turn

  WarningLimiter problems_;
  std::string last_problem_;

  std::optional<Clock::time_point> closing_since_;
  Clock::time_point last_input_;  ///< since then
  int accepted_while_closing_ = 0;
  bool has_cut_all_ = false;
};

}  // namespace

std::unique_ptr<Receiver> listen_on_tcp(const ListenerOptions& options,
                                        std::function<std::unique_ptr<ContentWriter>()> new_writer, Step& step) {
  return std::make_unique<TcpReceiver>(options, std::move(new_writer), step);
}

}  // namespace sluice::sockets_module
