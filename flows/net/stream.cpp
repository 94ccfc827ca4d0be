#include <cerrno>

#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <sys/socket.h>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/net/openssl.hpp>
#include <sluice/flows/net/socket_calls.hpp>
#include <sluice/flows/net/stream.hpp>

namespace sluice::net {
namespace {

bool must_retry() { return errno == EAGAIN || errno == EINTR; }

/// A BIO's data is the number of its socket.
int socket_of(BIO* bio) { return *static_cast<const int*>(BIO_get_data(bio)); }

int write_bio(BIO* bio, const char* bytes, int size) {
  const auto sent = send(socket_of(bio), bytes, static_cast<std::size_t>(size), MSG_NOSIGNAL);
  BIO_clear_retry_flags(bio);
  if (sent < 0 && must_retry()) BIO_set_retry_write(bio);
  return static_cast<int>(sent);
}

int read_bio(BIO* bio, char* bytes, int size) {
  const auto received = recv(socket_of(bio), bytes, static_cast<std::size_t>(size), 0);
  BIO_clear_retry_flags(bio);
  if (received < 0 && must_retry()) BIO_set_retry_read(bio);
  if (received == 0) BIO_set_flags(bio, BIO_FLAGS_IN_EOF);
  return static_cast<int>(received);
}

long control_bio(BIO* bio, int command, long /*number*/, void* /*pointer*/) {
  return command == BIO_CTRL_FLUSH || (command == BIO_CTRL_EOF && BIO_test_flags(bio, BIO_FLAGS_IN_EOF) != 0) ? 1 : 0;
}

/// OpenSSL's own BIO for sockets raises SIGPIPE.
const BIO_METHOD* socket_method() {
  static const BIO_METHOD* const method = [] {
    BIO_METHOD* made = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "socket without signals");
    BIO_meth_set_write(made, write_bio);
    BIO_meth_set_read(made, read_bio);
    BIO_meth_set_ctrl(made, control_bio);
    return made;
  }();
  return method;
}

/// OpenSSL tells why a call failed only if neither was set before it.
void clear_errors() {
  ERR_clear_error();
  errno = 0;
}

}  // namespace

void Stream::FreeTls::operator()(SSL* tls) const { SSL_free(tls); }

void Stream::begin_tls(SSL_CTX& context) {
  tls_.reset(SSL_new(&context));
  BIO* bio = tls_ ? BIO_new(socket_method()) : nullptr;
  if (bio == nullptr) throw Outage("TLS cannot be set up: {}", openssl_reason());
  BIO_set_data(bio, &socket_number_);
  BIO_set_init(bio, 1);
  SSL_set_bio(tls_.get(), bio, bio);
  SSL_set_mode(tls_.get(),
               SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER | SSL_MODE_RELEASE_BUFFERS);
  // Many programs close without TLS's own notice.
  SSL_set_options(tls_.get(), SSL_OP_IGNORE_UNEXPECTED_EOF | SSL_OP_NO_RENEGOTIATION);
}

void Stream::accept_tls(SSL_CTX& context) {
  begin_tls(context);
  SSL_set_accept_state(tls_.get());
}

void Stream::connect_tls(SSL_CTX& context, const std::string& host) {
  begin_tls(context);
  SSL* tls = tls_.get();
  SSL_set_connect_state(tls);
  const auto note_request = [](SSL* /*tls*/, void* is_requested) {
    *static_cast<bool*>(is_requested) = true;
    return 1;
  };
  SSL_set_cert_cb(tls, note_request, &is_certificate_requested_);
  if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls), host.c_str()) == 1) return;
  SSL_set_hostflags(tls, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  if (host.empty() || SSL_set1_host(tls, host.c_str()) != 1 || SSL_set_tlsext_host_name(tls, host.c_str()) != 1) {
    throw Outage("TLS cannot check a host of that name");
  }
}

bool Stream::explain_tls_result(int result) {
  const int kind = SSL_get_error(tls_.get(), result);
  waits_to_write_ = kind == SSL_ERROR_WANT_WRITE;
  if (kind == SSL_ERROR_WANT_READ || kind == SSL_ERROR_WANT_WRITE) return true;
  if (kind == SSL_ERROR_SYSCALL && errno != 0) throw_system_error();
  if (kind == SSL_ERROR_ZERO_RETURN || kind == SSL_ERROR_SYSCALL) {
    has_ended_ = true;
    return false;
  }
  const std::string reason = openssl_reason();
  const long verdict = SSL_get_verify_result(tls_.get());
  if (verdict == X509_V_OK) throw Outage("TLS failed: {}", reason);
  throw Outage("its certificate is not accepted: {}", X509_verify_cert_error_string(verdict));
}

bool Stream::handshake() {
  if (!tls_) return true;
  clear_errors();
  const int result = SSL_do_handshake(tls_.get());
  waits_to_write_ = false;
  if (result == 1) return true;
  if (!explain_tls_result(result)) throw Outage("the connection was closed during the TLS handshake");
  return false;
}

std::size_t Stream::receive(std::span<char> buffer, bool only_peeks) {
  waits_to_write_ = false;
  if (has_ended_ || buffer.empty()) return 0;
  if (tls_) {
    clear_errors();
    std::size_t size = 0;
    const int result = (only_peeks ? SSL_peek_ex : SSL_read_ex)(tls_.get(), buffer.data(), buffer.size(), &size);
    if (result != 1) explain_tls_result(result);
    return size;
  }
  const auto size = recv(descriptor(), buffer.data(), buffer.size(), only_peeks ? MSG_PEEK : 0);
  if (size < 0 && !must_retry()) throw_system_error();
  has_ended_ = size == 0;
  return size < 0 ? 0 : static_cast<std::size_t>(size);
}

std::size_t Stream::read(std::span<char> buffer) { return receive(buffer, false); }

bool Stream::has_input() {
  char first = 0;
  return receive({&first, 1}, true) > 0;
}

bool Stream::has_buffered_input() const { return tls_ && SSL_pending(tls_.get()) > 0; }

std::size_t Stream::write(std::string_view bytes) {
  if (bytes.empty()) return 0;
  if (tls_) {
    clear_errors();
    std::size_t size = 0;
    const int result = SSL_write_ex(tls_.get(), bytes.data(), bytes.size(), &size);
    if (result == 1) return size;
    if (!explain_tls_result(result)) throw Outage("the other end has closed the connection");
    return 0;
  }
  const auto size = send(descriptor(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  if (size < 0 && !must_retry()) throw_system_error();
  waits_to_write_ = size < 0;
  return size < 0 ? 0 : static_cast<std::size_t>(size);
}

void Stream::shut_down_writing() {
  if (tls_ && SSL_is_init_finished(tls_.get()) == 1) SSL_shutdown(tls_.get());
  clear_errors();
  shutdown(descriptor(), SHUT_WR);
}

bool Stream::awaits_verdict() const { return is_certificate_requested_ && SSL_version(tls_.get()) >= TLS1_3_VERSION; }

}  // namespace sluice::net
