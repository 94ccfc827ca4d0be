// Sends over TCP and TLS. The receiver's kernel acknowledging the bytes is the only proof of delivery that there is.

#include <algorithm>
#include <array>
#include <chrono>
#include <optional>
#include <utility>

#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>

#include <sluice/flows/modules/sockets/send/link.hpp>
#include <sluice/flows/sdk/socket_calls.hpp>

namespace sluice::sockets_module {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

/// No event tells of an acknowledgement, so the send queue is looked at in growing intervals.
constexpr Duration shortest_wait = std::chrono::microseconds(50);
constexpr Duration longest_wait = milliseconds(50);

/// A batch that is given up is sent again, so a stop lets it finish for this long.
constexpr Duration stop_grace = milliseconds(500);

/// For the same reason a receiver that is alive but does not read gets this many times the Timeout.
constexpr int timeouts_for_slow_receiver = 30;
constexpr unsigned unanswered_packets_of_dead_receiver = 3;

constexpr Duration longest_wait_for_verdict = std::chrono::seconds(1);
/// For a receiver that answers, to read the rest and close.
constexpr Duration longest_wait_for_close = milliseconds(500);
constexpr Duration wait_for_first_answer = milliseconds(20);

constexpr auto slow_receiver = "slow receiver";

class TcpLink final : public Link {
 public:
  TcpLink(const SenderOptions& options, std::shared_ptr<ssl_ctx_st> tls, Step& step)
      : options_(options),
        socket_({.address = options.address,
                 .tls = std::move(tls),
                 .timeout = options.timeout,
                 .send_buffer = options.send_buffer,
                 .awaits_verdict = !options.connects_per_flowfile},
                step.environment().network(), step.stop_token()),
        stream_(socket_.stream()) {}

  // Input that meets a closed socket resets the connection, and the receiver may then discard what it has not read.
  ~TcpLink() override {
    if (!is_usable() && !stream_.has_ended()) return;
    stream_.shut_down_writing();
    if (!has_answered_ && !options_.connects_per_flowfile) return;
    const Duration patience = has_answered_ ? longest_wait_for_close : wait_for_first_answer;
    const Clock::time_point deadline = Clock::now() + longest_wait_for_close;
    pollfd input{stream_.descriptor(), POLLIN};
    for (Duration wait = patience; is_usable() && wait > Duration{}; wait = deadline - Clock::now()) {
      if (poll(&input, 1, static_cast<int>(wait / milliseconds(1))) <= 0) return;
    }
  }

  int input_descriptor() const override { return stream_.descriptor(); }

  bool is_usable() override {
    try {
      discard_input();
      return !stream_.has_ended();
    } catch (const Outage&) {
      return false;
    }
  }

  void send(std::string_view bytes, std::span<const std::size_t> /*ends*/, Step& step) override {
    check_stop(step);
    persist(POLLOUT, step, [&] {
      for (std::size_t size = 1; size > 0 && !bytes.empty(); bytes.remove_prefix(size)) size = stream_.write(bytes);
      return bytes.size();
    });
  }

  void confirm(bool is_last, Step& step) override {
    persist(0, step, [&] { return unacknowledged_bytes(); });
    if (!is_last) return;
    stream_.shut_down_writing();
    if (!stream_.awaits_verdict()) return;
    // A receiver that refuses our certificate says so before it closes.
    const Clock::time_point deadline = Clock::now() + std::min(options_.timeout, longest_wait_for_verdict);
    persist(0, step, [&] { return stream_.has_ended() || Clock::now() >= deadline ? 0U : 1U; });
  }

 private:
  /// A receiver that answers would stop reading once its answers fill the buffers.
  void discard_input() {
    constexpr int most_reads = 256;
    std::array<char, kibibytes(16).bytes> ignored;
    for (int reads = 0; reads < most_reads && stream_.read(ignored) > 0; ++reads) has_answered_ = true;
  }

  std::size_t unacknowledged_bytes() const {
    int count = 0;
    if (ioctl(stream_.descriptor(), SIOCOUTQ, &count) != 0) net::throw_system_error();
    if (count == 0) return 0;
    if (const int code = net::get_option(stream_.descriptor(), SO_ERROR); code != 0) net::throw_system_error(code);
    if (state().tcpi_state == TCP_CLOSE) net::throw_system_error(ECONNRESET);
    return static_cast<std::size_t>(count);
  }

  tcp_info state() const {
    tcp_info info{};
    socklen_t size = sizeof(info);
    getsockopt(stream_.descriptor(), IPPROTO_TCP, TCP_INFO, &info, &size);
    return info;
  }

  /// Calls `advance` until it returns that nothing is left, and between the calls waits for `events`.
  template <class Advance>
  void persist(short events, Step& step, Advance advance) {
    try {
      Clock::time_point last_progress = Clock::now();
      Duration wait = shortest_wait;
      for (std::size_t left = advance(); left > 0;) {
        check_stop(step);
        check_progress(Clock::now() - last_progress, step);
        const short watched = stream_.has_ended() ? events : static_cast<short>(events | POLLIN);
        if (net::await_one(stream_.descriptor(), watched, events != 0 ? longest_wait : wait)) discard_input();
        wait = std::min(wait + wait / 2, longest_wait);
        const std::size_t before = std::exchange(left, advance());
        if (left == before) continue;
        last_progress = Clock::now();
        clear_trouble(step);
      }
    } catch (const Outage& outage) {
      clear_trouble(step);
      throw Outage("cannot send to {}: {}", options_.address.text(), outage.what());
    } catch (const Stopped&) {
      clear_trouble(step);
      throw;
    }
  }

  void check_stop(Step& step) {
    if (!step.stop_token().stop_requested()) return stop_deadline_.reset();
    if (!stop_deadline_) stop_deadline_ = Clock::now() + stop_grace;
    if (Clock::now() >= *stop_deadline_) throw Stopped();
  }

  void check_progress(Duration stalled, Step& step) {
    if (stalled < options_.timeout) return;
    const tcp_info info = state();
    const bool is_dead = std::max(info.tcpi_retransmits, info.tcpi_probes) >= unanswered_packets_of_dead_receiver;
    if (is_dead || step.single_pass() || stalled / timeouts_for_slow_receiver >= options_.timeout) {
      throw Outage("it has taken nothing for more than the Timeout of {}", to_text(options_.timeout));
    }
    if (std::exchange(has_trouble_, true)) return;
    step.report_trouble(slow_receiver,
                        fmt::format("{} is connected, but has taken nothing for {}; the flowfiles wait",
                                    options_.address.text(), to_text(options_.timeout)),
                        "the receiver takes nothing");
  }

  void clear_trouble(Step& step) {
    if (std::exchange(has_trouble_, false)) step.clear_trouble(slow_receiver);
  }

  const SenderOptions& options_;
  net::ClientSocket socket_;
  net::Stream& stream_;
  std::optional<Clock::time_point> stop_deadline_;
  bool has_answered_ = false;
  bool has_trouble_ = false;
};

}  // namespace

std::unique_ptr<Link> connect_over_tcp(const SenderOptions& options, std::shared_ptr<ssl_ctx_st> tls, Step& step) {
  return std::make_unique<TcpLink>(options, std::move(tls), step);
}

}  // namespace sluice::sockets_module
