#include <array>
#include <optional>
#include <utility>

#include <boost/asio/bind_executor.hpp>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/ssl/error.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/write.hpp>
#include <netinet/tcp.h>

#include <sluice/actors/cluster/wire/network_threads.hpp>
#include <sluice/actors/cluster/wire/tls_connection.hpp>
#include <sluice/actors/cluster/wire/x509.hpp>
#include <sluice/flows/base/assert.hpp>
#include <sluice/flows/base/error.hpp>

namespace sluice::wire {
namespace {

/// One type serves for TCP and for a socket pair.
using Protocol = asio::generic::stream_protocol;
using Socket = asio::basic_stream_socket<Protocol, IoExecutor>;

constexpr std::size_t record_bytes = SSL3_RT_MAX_PLAIN_LENGTH;

void require_openssl(bool is_done) {
  if (!is_done) throw Error("TLS cannot be set up: {}", net::openssl_reason());
}

SSL* new_session(const TlsContext& context) {
  SSL* session = SSL_new(context.openssl.get());
  require_openssl(session != nullptr);
  return session;
}

void adopt(Socket& socket, os::Descriptor descriptor) {
  ErrorCode code;
  require(socket.assign(Protocol(AF_UNSPEC, 0), descriptor.number(), code));
  descriptor.release();
}

}  // namespace

/// What Asio's handlers share; the last of them may outlive the TlsConnection.
///
/// The sockets are in the data thread's context from the start, since a stream cannot change its context. The handlers
/// of the handshake are bound to the control thread, so OpenSSL does that work there. One thread at a time uses the
/// sockets: the control thread until relay(), and the data thread from then on.
class TlsConnection::Stream : public std::enable_shared_from_this<Stream> {
 public:
  Stream(Network& network, const TlsContext& context, Handshake handshake)
      : threads_(network.threads()),
        local_(threads_.data),
        tls_(threads_.data, new_session(context)),
        handshake_(std::move(handshake)),
        deadline_(std::in_place, network) {
    // Asio sets this mode, which frees and allocates a buffer for each record.
    SSL_clear_mode(session(), SSL_MODE_RELEASE_BUFFERS);
    deadline_->start(handshake_.timeout, [this] {
      end_handshake("it did not finish the handshake within " + to_text(handshake_.timeout));
    });
  }

  SSL* session() { return tls_.native_handle(); }
  std::uint64_t bytes_received() { return BIO_number_read(SSL_get_rbio(session())); }
  bool is_relaying() const { return is_relaying_; }

  void expect_server(const std::string& name) {
    is_between_nodes_ = false;
    if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session()), name.c_str()) == 1) return;
    require_openssl(SSL_set1_host(session(), name.c_str()) == 1 &&
                    SSL_set_tlsext_host_name(session(), name.c_str()) == 1);
  }

  void accept(os::Descriptor accepted) {
    adopt(socket(), std::move(accepted));
    shake_hands(asio::ssl::stream_base::server);
  }

  void connect(const net::HostPort& address) {
    const Protocol::endpoint endpoint(asio::ip::tcp::endpoint(asio::ip::make_address(address.host), address.port));
    ErrorCode code;
    require(socket().open(endpoint.protocol(), code));
    set_connection_options(socket().native_handle());
    // The port that this end is given may be one that a node on this machine is about to listen on.
    require(socket().set_option(asio::socket_base::reuse_address(true), code));
    socket().async_connect(endpoint,
                           asio::bind_executor(threads_.control, [self = shared_from_this()](const ErrorCode& result) {
                             if (result) return self->end_handshake(self->explain(result));
                             if (self->deadline_) self->shake_hands(asio::ssl::stream_base::client);
                           }));
  }

  void relay(os::Descriptor local, ByteCounts& counts, OnFailure on_ended) {
    SLUICE_ASSERT(!deadline_ && !is_relaying_);
    adopt(local_, std::move(local));
    buffers_ = std::make_unique_for_overwrite<Buffers>();
    counts_ = &counts;
    on_ended_ = std::move(on_ended);
    is_relaying_ = true;
    asio::post(threads_.data, [self = shared_from_this()] {
      self->read_remote(0);
      self->read_local(0);
    });
  }

  /// No callback runs afterwards.
  void close() {
    deadline_.reset();
    on_ended_ = nullptr;
    if (!is_relaying_ || threads_.has_stopped) return close_sockets();
    asio::post(threads_.data, [self = shared_from_this()] { self->close_sockets(); });
  }

 private:
  struct Buffers {
    std::array<char, record_bytes> inward;  ///< Asio decrypts one record at a time
    std::array<char, 8 * record_bytes> outward;
  };

  /// The handler of each read and write of the relay. With one type for all, Asio generates less code.
  struct Then {
    void operator()(const ErrorCode& code, std::size_t size) const {
      if (self->has_ended_) return;
      self->count_bytes();
      code ? self->end_relay(code) : ((*self).*next)(size);
    }

    std::shared_ptr<Stream> self;
    void (Stream::*next)(std::size_t);
  };

  Then then(void (Stream::*next)(std::size_t)) { return {shared_from_this(), next}; }
  Socket& socket() { return tls_.next_layer(); }

  void shake_hands(asio::ssl::stream_base::handshake_type side) {
    tls_.async_handshake(side,
                         asio::bind_executor(threads_.control, [self = shared_from_this()](const ErrorCode& code) {
                           self->end_handshake(code ? std::optional(self->explain(code)) : std::nullopt);
                         }));
  }

  void end_handshake(const std::optional<std::string>& failure) {
    if (!deadline_) return;
    deadline_.reset();
    if (failure) close_sockets();
    const Handshake handshake = std::move(handshake_);  // a callback may destroy this
    failure ? handshake.on_failed(*failure) : handshake.on_done();
  }

  void read_remote(std::size_t /*written*/) {
    tls_.async_read_some(asio::buffer(buffers_->inward), then(&Stream::write_local));
  }

  void write_local(std::size_t size) {
    asio::async_write(local_, asio::buffer(buffers_->inward, size), then(&Stream::read_remote));
  }

  void read_local(std::size_t /*written*/) {
    is_writing_ = false;
    set_corked(false);
    local_.async_read_some(asio::buffer(buffers_->outward), then(&Stream::write_remote));
  }

  void write_remote(std::size_t size) {
    is_writing_ = true;
    set_corked(size > record_bytes);
    asio::async_write(tls_, asio::buffer(buffers_->outward, size), then(&Stream::read_local));
  }

  /// Asio sends each record with a system call of its own. While the socket is corked, they share TCP segments.
  void set_corked(bool is_corked) {
    if (std::exchange(is_corked_, is_corked) == is_corked) return;
    const int value = is_corked ? 1 : 0;
    setsockopt(socket().native_handle(), IPPROTO_TCP, TCP_CORK, &value, sizeof value);
  }

  void count_bytes() {
    const std::uint64_t sent = BIO_number_written(SSL_get_wbio(session()));
    const std::uint64_t received = bytes_received();
    counts_->sent += sent - std::exchange(counted_sent_, sent);
    counts_->received += received - std::exchange(counted_received_, received);
  }

  void end_relay(const ErrorCode& code) {
    has_ended_ = true;
    asio::post(threads_.control, [self = shared_from_this(), reason = explain(code)] {
      if (const OnFailure on_ended = std::exchange(self->on_ended_, {})) on_ended(reason);
    });
  }

  void close_sockets() {
    has_ended_ = true;
    ErrorCode ignored;
    // A reset drops what is unsent, so that the other end need not read it all to learn of the close.
    if (is_writing_) ignored = socket().set_option(asio::socket_base::linger(true, 0), ignored);
    ignored = socket().close(ignored);
    ignored = local_.close(ignored);
  }

  std::string explain(const ErrorCode& code) {
    if (code == asio::error::eof || code == asio::ssl::error::stream_truncated) return "the connection was closed";
    if (code.category() != asio::error::get_ssl_category()) return code.message();
    const long result = SSL_get_verify_result(session());
    if (result == X509_V_OK) {
      const char* reason = ERR_reason_error_string(static_cast<unsigned>(code.value()));
      return fmt::format("TLS failed: {}", reason != nullptr ? reason : code.message());
    }
    const char* detail = X509_verify_cert_error_string(result);
    if (!is_between_nodes_) return fmt::format("its certificate is refused: {}", detail);
    if (result == X509_V_ERR_CERT_HAS_EXPIRED) return "its certificate has expired: see `sluice cluster renew`";
    if (result == X509_V_ERR_CERT_NOT_YET_VALID) return "its certificate is not valid yet: check the clocks";
    return fmt::format("its certificate is not of this cluster's authority ({})", detail);
  }

  Network::Threads& threads_;

  // For the thread that uses the sockets.
  Socket local_;
  asio::ssl::stream<Socket> tls_;
  std::unique_ptr<Buffers> buffers_;
  ByteCounts* counts_ = nullptr;
  std::uint64_t counted_sent_ = 0;
  std::uint64_t counted_received_ = 0;
  bool is_between_nodes_ = true;
  bool is_writing_ = false;
  bool is_corked_ = false;
  bool has_ended_ = false;

  // For the control thread.
  Handshake handshake_;
  std::optional<Timer> deadline_;  ///< empty once the handshake is over
  OnFailure on_ended_;
  bool is_relaying_ = false;
};

TlsConnection::TlsConnection(Network& network, const TlsContext& context, Handshake handshake)
    : own_certificate_(context.certificate),
      stream_(std::make_shared<Stream>(network, context, std::move(handshake))) {}

TlsConnection::TlsConnection(Network& network, os::Descriptor socket, const TlsContext& context, Handshake handshake)
    : TlsConnection(network, context, std::move(handshake)) {
  stream_->accept(std::move(socket));
}

TlsConnection::TlsConnection(Network& network, const net::HostPort& address, const TlsContext& context,
                             Handshake handshake, const std::string& server_name)
    : TlsConnection(network, context, std::move(handshake)) {
  if (!server_name.empty()) stream_->expect_server(server_name);
  stream_->connect(address);
}

// NOLINTNEXTLINE(bugprone-exception-escape): shared_from_this() cannot fail while stream_ owns the stream
TlsConnection::~TlsConnection() { stream_->close(); }

bool TlsConnection::is_silent() const {
  SLUICE_ASSERT(!stream_->is_relaying());
  return stream_->bytes_received() == 0;
}

Certificate TlsConnection::peer_certificate() const {
  SLUICE_ASSERT(!stream_->is_relaying());
  return describe(SSL_get0_peer_certificate(stream_->session()));
}

void TlsConnection::relay(os::Descriptor local, ByteCounts& counts, OnFailure on_ended) {
  stream_->relay(std::move(local), counts, std::move(on_ended));
}

}  // namespace sluice::wire
