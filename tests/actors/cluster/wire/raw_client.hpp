#pragma once

// A TCP and a TLS client that share no code with the links, so that a test can send whatever it likes. Nothing blocks.

#include <array>
#include <cerrno>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include <arpa/inet.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

#include <sluice/actors/cluster/wire/tls_context.hpp>
#include <sluice/flows/base/error.hpp>
#include <sluice/flows/os/descriptor.hpp>

namespace sluice::testing {

class RawSocket {
 public:
  explicit RawSocket(os::Descriptor descriptor) : descriptor_(std::move(descriptor)) {}

  /// Connects to a port on loopback.
  explicit RawSocket(std::uint16_t port) : descriptor_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    const sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    if (connect(descriptor_.number(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
      throw Error("cannot connect to port {}", port);
    }
  }

  /// Both return how many bytes moved, which is zero if they would have to wait. The end of the stream throws Error.
  std::size_t send(std::string_view bytes) const {
    return moved(::send(descriptor_.number(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL));
  }
  std::size_t receive(std::span<char> buffer) const {
    const ssize_t result = recv(descriptor_.number(), buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (result == 0) throw Error("the connection was closed");
    return moved(result);
  }

 private:
  static std::size_t moved(ssize_t result) {
    if (result < 0 && errno != EAGAIN) throw Error("the connection failed with error {}", errno);
    return result < 0 ? 0 : static_cast<std::size_t>(result);
  }

  os::Descriptor descriptor_;
};

class RawTlsClient {
 public:
  RawTlsClient(RawSocket socket, const wire::TlsContext& context)
      : socket_(std::move(socket)), ssl_(SSL_new(context.openssl.get()), SSL_free) {
    SSL_set_bio(ssl_.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  }

  /// Goes as far as it can, and returns whether the handshake is over. Throws Error if it has failed.
  bool shake_hands() {
    std::array<char, 4096> buffer{};
    BIO_write(SSL_get_rbio(ssl_.get()), buffer.data(), static_cast<int>(socket_.receive(buffer)));
    ERR_clear_error();
    const int result = SSL_connect(ssl_.get());
    if (result != 1 && SSL_get_error(ssl_.get(), result) != SSL_ERROR_WANT_READ) throw Error("the handshake failed");
    return flush() && result == 1;
  }

  void encrypt(std::string_view bytes) { SSL_write(ssl_.get(), bytes.data(), static_cast<int>(bytes.size())); }

  /// Sends what has been encrypted, and returns whether the socket took all of it.
  bool flush() {
    BIO* output = SSL_get_wbio(ssl_.get());
    std::string bytes(BIO_ctrl_pending(output), '\0');
    BIO_read(output, bytes.data(), static_cast<int>(bytes.size()));
    return bytes.empty() || socket_.send(bytes) == bytes.size();
  }

  const RawSocket& socket() const { return socket_; }

 private:
  RawSocket socket_;
  std::unique_ptr<SSL, decltype(&SSL_free)> ssl_;
};

}  // namespace sluice::testing
