#include <algorithm>
#include <mutex>
#include <optional>
#include <utility>

#include <boost/asio/basic_waitable_timer.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <pthread.h>

#include <sluice/actors/cluster/wire/network.hpp>
#include <sluice/actors/cluster/wire/network_threads.hpp>
#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/spelling.hpp>

namespace sluice::wire {
namespace {

using asio::ip::tcp;
using Clock = std::chrono::steady_clock;

/// With no descriptors left every accept fails at once, so trying again without a pause would spin.
constexpr Duration pause_after_failure = std::chrono::milliseconds(100);

// An idle connection to a machine that has vanished ends after 25 s.
constexpr int seconds_before_probes = 10;
constexpr int seconds_between_probes = 5;
constexpr int probes = 3;

net::HostPort host_port_of(const tcp::endpoint& endpoint) { return {endpoint.address().to_string(), endpoint.port()}; }

/// At least one, IPv4 first. Blocks, and throws Error.
std::vector<tcp::endpoint> resolve(const net::HostPort& address) {
  asio::io_context context;
  asio::ip::basic_resolver<tcp, IoExecutor> resolver(context);
  ErrorCode code;
  const auto results = resolver.resolve(address.host, std::to_string(address.port), resolver.numeric_service, code);
  require(code);
  std::vector<tcp::endpoint> endpoints;
  for (const auto& result : results) endpoints.push_back(result.endpoint());
  if (endpoints.empty()) require(asio::error::host_not_found);
  std::ranges::stable_partition(endpoints, [](const tcp::endpoint& endpoint) { return endpoint.address().is_v4(); });
  return endpoints;
}

}  // namespace

net::HostPort parse_address(std::string_view text) {
  std::optional<net::HostPort> address = net::HostPort::parse(text);
  if (!address) throw Error("{} is not HOST:PORT", quote(text));
  return *std::move(address);
}

void require(const ErrorCode& code) {
  if (code) throw Error(code.message());
}

void set_connection_options(int socket) {
  const auto set = [socket](int level, int option, int value) {
    setsockopt(socket, level, option, &value, sizeof value);
  };
  fcntl(socket, F_SETFD, FD_CLOEXEC);
  set(IPPROTO_TCP, TCP_NODELAY, 1);
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, seconds_before_probes);
  set(IPPROTO_TCP, TCP_KEEPINTVL, seconds_between_probes);
  set(IPPROTO_TCP, TCP_KEEPCNT, probes);
}

IoThread::IoThread(const std::string& name, OnFailure on_exception)
    : asio::io_context(1), thread_([this, on_exception = std::move(on_exception)] {
        while (!stopped()) {
          try {
            run();
          } catch (const std::exception& error) {
            on_exception(error.what());
          }
        }
      }) {
  pthread_setname_np(thread_.native_handle(), name.c_str());
}

void IoThread::join() {
  stop();
  if (thread_.joinable()) thread_.join();
}

void IoThread::finish() {
  asio::post(*this, [this] { stop(); });
  if (thread_.joinable()) thread_.join();
}

Network::Network(const std::string& name, const OnFailure& on_exception)
    : threads_(new Threads{{name + "-ctl", on_exception}, {name + "-data", on_exception}}) {}

// NOLINTNEXTLINE(bugprone-exception-escape): posting throws only when memory has run out
Network::~Network() {
  stop();
  // A handler that waits for the control thread may own a socket of the data thread's context, which is destroyed
  // first.
  threads_->control.shutdown();
}

void Network::post(Callback task) { asio::post(threads_->control, std::move(task)); }

void Network::stop() {
  threads_->control.join();
  // The control thread may have asked it to close connections.
  threads_->data.finish();
  threads_->has_stopped = true;
}

struct Timer::State {
  explicit State(asio::io_context& context) : timer(context) {}

  asio::basic_waitable_timer<Clock, asio::wait_traits<Clock>, IoExecutor> timer;
  std::uint64_t starts = 0;  ///< Asio cannot cancel a wait whose handler is already queued
};

Timer::Timer(Network& network) : state_(std::make_shared<State>(network.threads().control)) {}

void Timer::start(Duration delay, Callback callback) {
  state_->timer.expires_after(delay);
  state_->timer.async_wait(
      [weak = std::weak_ptr(state_), start = ++state_->starts, callback = std::move(callback)](const ErrorCode&) {
        if (const auto state = weak.lock(); state && state->starts == start) callback();
      });
}

/// Shared with the thread that looks the name up.
struct NameLookup::State : std::enable_shared_from_this<State> {
  /// From any thread. With no addresses, `failure` says why.
  void report(std::vector<net::HostPort> addresses, std::string failure) {
    const std::lock_guard lock(mutex);
    if (network == nullptr) return;
    network->post([self = shared_from_this(), addresses = std::move(addresses), failure = std::move(failure)] {
      if (self->network == nullptr) return;
      addresses.empty() ? self->on_failed(failure) : self->on_found(addresses);
    });
  }

  std::mutex mutex;
  Network* network = nullptr;  ///< null once the lookup is destroyed; only the control thread writes it
  OnFound on_found;
  OnFailure on_failed;
};

NameLookup::NameLookup(Network& network, const net::HostPort& host, OnFound on_found, OnFailure on_failed)
    : state_(std::make_shared<State>()) {
  state_->network = &network;
  state_->on_found = std::move(on_found);
  state_->on_failed = std::move(on_failed);

  ErrorCode is_name;
  asio::ip::make_address(host.host, is_name);
  if (!is_name) {
    state_->report({host}, {});
    return;
  }
  std::thread([state = state_, host] {
    try {
      std::vector<net::HostPort> addresses;
      for (const tcp::endpoint& endpoint : resolve(host)) addresses.push_back(host_port_of(endpoint));
      state->report(std::move(addresses), {});
    } catch (const std::exception& error) {
      state->report({}, error.what());
    }
  }).detach();
}

NameLookup::~NameLookup() {
  const std::lock_guard lock(state_->mutex);
  state_->network = nullptr;
}

struct TcpListener::State : std::enable_shared_from_this<State> {
  explicit State(Network& network)
      : acceptor(network.threads().control), socket(network.threads().control), pause(network) {}

  void accept() {
    if (!acceptor.is_open()) return;
    acceptor.async_accept(socket, client, [self = shared_from_this()](const ErrorCode& code) { self->take(code); });
  }

  void take(const ErrorCode& code) {
    if (!acceptor.is_open()) return;
    try {
      require(code);
      set_connection_options(socket.native_handle());
      on_client(os::Descriptor(socket.release()), host_port_of(client));
      accept();
    } catch (const std::exception& error) {
      pause.start(pause_after_failure, [this] { accept(); });
      on_failed(error.what());
    }
  }

  asio::basic_socket_acceptor<tcp, IoExecutor> acceptor;
  asio::basic_stream_socket<tcp, IoExecutor> socket;
  tcp::endpoint client;
  Timer pause;
  OnClient on_client;
  OnFailure on_failed;
};

TcpListener::TcpListener(Network& network, const net::HostPort& address) {
  const tcp::endpoint endpoint = resolve(address).front();
  try {
    state_ = std::make_shared<State>(network);
    auto& acceptor = state_->acceptor;
    acceptor.open(endpoint.protocol());
    fcntl(acceptor.native_handle(), F_SETFD, FD_CLOEXEC);
    acceptor.set_option(asio::socket_base::reuse_address(true));
    acceptor.bind(endpoint);
    acceptor.listen();
    port_ = acceptor.local_endpoint().port();
  } catch (const boost::system::system_error& error) {
    require(error.code());
  }
}

TcpListener::~TcpListener() {
  ErrorCode ignored;
  ignored = state_->acceptor.close(ignored);
}

void TcpListener::start(OnClient on_client, OnFailure on_failed) {
  state_->on_client = std::move(on_client);
  state_->on_failed = std::move(on_failed);
  state_->accept();
}

}  // namespace sluice::wire
