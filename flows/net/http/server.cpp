#include <thread>
#include <unordered_set>

#include <boost/asio/basic_waitable_timer.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <fcntl.h>
#include <sys/resource.h>

#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/net/http/connection.hpp>

namespace sluice::http {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using Code = boost::system::error_code;
using Executor = asio::io_context::executor_type;
using Socket = asio::basic_stream_socket<tcp, Executor>;
using Acceptor = asio::basic_socket_acceptor<tcp, Executor>;
using Timer = asio::basic_waitable_timer<Clock, asio::wait_traits<Clock>, Executor>;

/// How often to look for a free place while clients wait for one.
constexpr Duration crowded_pause = std::chrono::milliseconds(10);

/// A connection that was just in use is likely to have its next request on the way.
constexpr Duration least_idle_time = std::chrono::seconds(1);

/// A program that the flow starts would otherwise keep the socket open.
void hide_from_children(int descriptor) { fcntl(descriptor, F_SETFD, FD_CLOEXEC); }

Acceptor bound(asio::io_context& io, const ServerOptions& options) {
  Acceptor acceptor(io);
  try {
    asio::ip::basic_resolver<tcp, Executor> resolver(io);
    const auto found = resolver.resolve(options.host, std::to_string(options.port), tcp::resolver::numeric_service);
    // Of the two addresses of a name such as localhost, clients are likelier to reach the older kind.
    const auto older =
        std::find_if(found.begin(), found.end(), [](auto& it) { return it.endpoint().address().is_v4(); });
    const tcp::endpoint endpoint = *(older != found.end() ? older : found.begin());
    acceptor.open(endpoint.protocol());
    hide_from_children(acceptor.native_handle());
    acceptor.set_option(asio::socket_base::reuse_address(true));
    acceptor.bind(endpoint);
  } catch (const boost::system::system_error& error) {
    throw Error("cannot listen on port {} of {}: {}; choose another port or address", options.port, quote(options.host),
                error.code().message());
  }
  return acceptor;
}

std::string address_text(const tcp::endpoint& endpoint) {
  const asio::ip::address address = endpoint.address();
  if (address.is_v4() || !address.to_v6().is_v4_mapped()) return address.to_string();
  return asio::ip::make_address_v4(asio::ip::v4_mapped, address.to_v6()).to_string();
}

/// The transport of a connection. It belongs to `all` until it closes.
class Channel final : public Connection {
 public:
  using All = std::unordered_set<std::shared_ptr<Connection>>;

  Channel(ServerState& server_state, All& all, Socket socket)
      : Connection(server_state), all_(all), socket_(std::move(socket)), timer_(socket_.get_executor()) {}

  void open(asio::ssl::context* tls, Duration timeout) {
    all_.insert(shared_from_this());
    hide_from_children(socket_.native_handle());
    if (Code code; socket_.set_option(tcp::no_delay(true), code)) return close();
    if (tls == nullptr) return on_connected(0);
    allow(timeout);
    tls_.emplace(socket_, *tls).async_handshake(asio::ssl::stream_base::server, then(&Channel::on_connected));
  }

 private:
  /// One type for all handlers keeps down the code that Asio makes.
  struct Then {
    void operator()(const Code& code, std::size_t size = 0) const {
      auto& channel = static_cast<Channel&>(*owner);
      if (channel.is_closed() || code == asio::error::operation_aborted) return;
      code ? channel.close() : (channel.*next)(size);
    }

    std::shared_ptr<Connection> owner;
    void (Channel::*next)(std::size_t);
  };

  Then then(void (Channel::*next)(std::size_t)) { return {shared_from_this(), next}; }

  void on_connected(std::size_t /*size*/) {
    Code ignored;
    start(std::make_shared<Peer>(Peer{address_text(socket_.remote_endpoint(ignored)),
                                      address_text(socket_.local_endpoint(ignored)), tls_.has_value(),
                                      tls_ ? net::peer_identity(tls_->native_handle()) : net::PeerIdentity{}}));
  }

  void read(std::span<char> buffer) override {
    const asio::mutable_buffer space(buffer.data(), buffer.size());
    tls_ ? tls_->async_read_some(space, then(&Channel::on_read))
         : socket_.async_read_some(space, then(&Channel::on_read));
  }

  void write(std::string_view bytes) override {
    unsent_ = {bytes.data(), bytes.size()};
    on_sent(0);
  }

  void on_sent(std::size_t size) {
    unsent_ += size;
    if (unsent_.size() == 0) return on_written();
    tls_ ? tls_->async_write_some(unsent_, then(&Channel::on_sent))
         : socket_.async_write_some(unsent_, then(&Channel::on_sent));
  }

  void stop_sending() override { ::shutdown(socket_.native_handle(), SHUT_WR); }

  void set_timer(Clock::time_point time) override {
    timer_.expires_at(time);
    timer_.async_wait(then(&Channel::on_timer_expired));
  }

  void on_timer_expired(std::size_t /*size*/) { on_timer(); }

  void disconnect() override {
    Code ignored;
    ignored = socket_.close(ignored);
    timer_.cancel();
    all_.erase(shared_from_this());
  }

  All& all_;
  Socket socket_;
  std::optional<asio::ssl::stream<Socket&>> tls_;
  Timer timer_;
  asio::const_buffer unsent_;
};

}  // namespace

class Server::Loop {
 public:
  Loop(ServerOptions options, Handler handler)
      : server_state_{std::move(options), std::move(handler),
                      std::make_shared<ServerThreadHandle>(
                          [this](ServerThreadHandle::Task task) { asio::post(io_, std::move(task)); })},
        acceptor_(bound(io_, server_state_.options)),
        port_(acceptor_.local_endpoint().port()) {
    if (Code code; acceptor_.listen(asio::socket_base::max_listen_connections, code)) {
      throw Error("cannot listen on port {}: {}; choose another port", port_, code.message());
    }
    if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
      server_state_.options.max_connections =
          std::min<std::size_t>(server_state_.options.max_connections, files.rlim_cur / 2);
    }
    if (SSL_CTX* context = server_state_.options.tls.get()) {
      SSL_CTX_up_ref(context);
      tls_.emplace(context);
    }
    accept();
    thread_ = std::jthread([this] { io_.run(); });
  }

  ~Loop() {
    server_state_.server_thread->post([this] {
      acceptor_.close();
      pause_.cancel();
      for (const auto& connection : Channel::All(connections_)) connection->shut_down();
    });
    server_state_.server_thread->shut();
  }

  std::uint16_t port() const { return port_; }

 private:
  void accept() {
    if (!acceptor_.is_open()) return;
    if (connections_.size() >= server_state_.options.max_connections) {
      return acceptor_.async_wait(asio::socket_base::wait_read, [this](const Code& /*code*/) { make_room(); });
    }
    server_state_.has_waiting_clients = false;
    acceptor_.async_accept([this](const Code& code, Socket socket) {
      if (code || !acceptor_.is_open()) return make_room();
      std::make_shared<Channel>(server_state_, connections_, std::move(socket))
          ->open(tls_ ? &*tls_ : nullptr, server_state_.options.client_timeout);
      accept();
    });
  }

  void make_room() {
    if (!acceptor_.is_open()) return;
    server_state_.has_waiting_clients = true;
    const Clock::time_point lately = Clock::now() - least_idle_time;
    for (const auto& connection : Channel::All(connections_)) {
      if (connection->is_idle_since(lately)) connection->shut_down();
    }
    pause_.expires_after(crowded_pause);
    pause_.async_wait([this](const Code& /*code*/) { accept(); });
  }

  asio::io_context io_{1};
  ServerState server_state_;
  std::optional<asio::ssl::context> tls_;
  Acceptor acceptor_;
  std::uint16_t port_;
  Timer pause_{io_};
  Channel::All connections_;
  std::jthread thread_;
};

Server::Server(ServerOptions options, Handler handler)
    : loop_(std::make_unique<Loop>(std::move(options), std::move(handler))) {}

Server::~Server() = default;

void Server::check(const ServerOptions& options) {
  asio::io_context io;
  bound(io, options);
}

std::uint16_t Server::port() const { return loop_->port(); }

}  // namespace sluice::http
