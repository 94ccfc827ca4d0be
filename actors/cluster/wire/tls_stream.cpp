#include <openssl/ssl.h>

#include <sluice/actors/cluster/wire/tls_stream.hpp>
#include <sluice/actors/cluster/wire/x509.hpp>
#include <sluice/flows/base/error.hpp>

namespace sluice::wire {
namespace {

/// A piece, and room for its records' headers and tags.
constexpr std::size_t buffer_bytes = TlsStream::piece_bytes + 4096;

constexpr long largest_certificate_bytes = 16 << 10;

void require(bool is_done) {
  if (!is_done) throw Error("TLS cannot be set up: {}", net::openssl_reason());
}

}  // namespace

TlsContext::TlsContext(const cluster::NodeIdentity& identity)
    : certificate(identity.certificate), openssl(SSL_CTX_new(TLS_method()), SSL_CTX_free) {
  SSL_CTX* context = openssl.get();
  const std::vector<net::Certificate> own = net::read_certificates(identity.certificate_pem);
  const std::vector<net::Certificate> authority = net::read_certificates(identity.authority_pem);
  require(context != nullptr && !own.empty() && !authority.empty());
  require(SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) == 1);
  require(SSL_CTX_set_ciphersuites(context, "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384") == 1);
  require(SSL_CTX_use_certificate(context, own.front().get()) == 1);
  require(SSL_CTX_use_PrivateKey(context, net::read_private_key(identity.key_pem).get()) == 1);
  require(X509_STORE_add_cert(SSL_CTX_get_cert_store(context), authority.front().get()) == 1);
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  SSL_CTX_set_max_cert_list(context, largest_certificate_bytes);
  SSL_CTX_set_mode(context, SSL_MODE_NO_AUTO_CHAIN);
  // A resumed session would not show its certificate again.
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  require(SSL_CTX_set_num_tickets(context, 0) == 1);
}

TlsStream::TlsStream(Socket socket, const TlsContext& context, Side side)
    : TlsStream(std::move(socket), *context.openssl, side) {
  own_certificate_ = context.certificate;
  is_between_nodes_ = true;
}

TlsStream::TlsStream(Socket socket, ssl_ctx_st& context, const std::string& host)
    : TlsStream(std::move(socket), context, Side::dialer) {
  if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl_.get()), host.c_str()) == 1) return;
  require(SSL_set1_host(ssl_.get(), host.c_str()) == 1 && SSL_set_tlsext_host_name(ssl_.get(), host.c_str()) == 1);
}

TlsStream::TlsStream(Socket socket, ssl_ctx_st& context, Side side)
    : socket_(std::move(socket)), network_(nullptr, BIO_free), ssl_(SSL_new(&context), SSL_free) {
  BIO* inner = nullptr;
  BIO* outer = nullptr;
  require(ssl_ && BIO_new_bio_pair(&inner, buffer_bytes, &outer, buffer_bytes) == 1);
  network_.reset(outer);
  SSL_set_bio(ssl_.get(), inner, inner);
  if (side == Side::dialer) {
    SSL_set_connect_state(ssl_.get());
  } else {
    SSL_set_accept_state(ssl_.get());
  }
}

bool TlsStream::shake_hands() {
  ERR_clear_error();
  const int result = SSL_do_handshake(ssl_.get());
  if (result != 1) require_hunger(result);
  return result == 1;
}

cluster::Certificate TlsStream::peer_certificate() const { return describe(SSL_get0_peer_certificate(ssl_.get())); }

bool TlsStream::receive() {
  char* room = nullptr;
  const int size = BIO_nwrite0(network_.get(), &room);
  if (size <= 0) throw Error("TLS has left its input unread");
  const std::size_t received = socket_.receive({room, static_cast<std::size_t>(size)});
  if (received == 0) return false;
  BIO_nwrite(network_.get(), &room, static_cast<int>(received));
  bytes_received_ += received;
  return true;
}

std::string_view TlsStream::decrypt(std::span<char> buffer) {
  ERR_clear_error();
  std::size_t filled = 0;
  while (filled < buffer.size()) {
    const int result = SSL_read(ssl_.get(), buffer.data() + filled, static_cast<int>(buffer.size() - filled));
    if (result <= 0) {
      // What came just before the end of the stream is delivered first. The next call meets the end again.
      if (filled == 0 || SSL_get_error(ssl_.get(), result) != SSL_ERROR_ZERO_RETURN) require_hunger(result);
      break;
    }
    filled += static_cast<std::size_t>(result);
  }
  return {buffer.data(), filled};
}

void TlsStream::encrypt(std::string_view bytes) {
  ERR_clear_error();
  if (SSL_write(ssl_.get(), bytes.data(), static_cast<int>(bytes.size())) <= 0) {
    throw Error("TLS failed: {}", net::openssl_reason());
  }
}

bool TlsStream::flush() {
  while (BIO_ctrl_pending(network_.get()) > 0) {
    char* bytes = nullptr;
    const auto size = static_cast<std::size_t>(BIO_nread0(network_.get(), &bytes));
    const std::size_t sent = socket_.send({bytes, size});
    if (sent > 0) BIO_nread(network_.get(), &bytes, static_cast<int>(sent));
    bytes_sent_ += sent;
    if (sent < size) return false;
  }
  return true;
}

void TlsStream::require_hunger(int result) {
  const int error = SSL_get_error(ssl_.get(), result);
  if (error == SSL_ERROR_WANT_READ) return;
  if (error == SSL_ERROR_ZERO_RETURN) throw Error("the connection was closed");
  const std::string reason = net::openssl_reason();
  const long verdict = SSL_get_verify_result(ssl_.get());
  // The alert tells the other end why.
  flush();
  if (verdict == X509_V_OK) throw Error("TLS failed: {}", reason);
  if (!is_between_nodes_) throw Error("its certificate is refused: {}", X509_verify_cert_error_string(verdict));
  if (verdict == X509_V_ERR_CERT_HAS_EXPIRED) throw Error("its certificate has expired: see `sluice cluster renew`");
  if (verdict == X509_V_ERR_CERT_NOT_YET_VALID) throw Error("its certificate is not valid yet: check the clocks");
  throw Error("its certificate is not of this cluster's authority ({})", X509_verify_cert_error_string(verdict));
}

}  // namespace sluice::wire
