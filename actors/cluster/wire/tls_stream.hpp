#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include <sluice/actors/cluster/wire/certificates.hpp>
#include <sluice/actors/cluster/wire/sockets.hpp>

struct bio_st;
struct ssl_ctx_st;
struct ssl_st;

namespace sluice::wire {

/// TLS 1.3 in which each end must show a certificate of the cluster's authority.
struct TlsContext {
  /// Throws Error.
  explicit TlsContext(const cluster::NodeIdentity& identity);

  cluster::Certificate certificate;
  std::shared_ptr<ssl_ctx_st> openssl;
};

enum class Side { dialer, acceptor };

/// TLS over a socket, with a buffer each way so that one system call moves many records. Asio's own stream makes a call
/// for each. Nothing blocks. Failures throw Error, and the stream is then of no further use.
class TlsStream {
 public:
  static constexpr std::size_t piece_bytes = std::size_t{128} << 10U;

  TlsStream(Socket socket, const TlsContext& context, Side side);

  /// A client of a server outside the cluster, whose certificate must be for `host`, a name or an address.
  TlsStream(Socket socket, ssl_ctx_st& context, const std::string& host);

  /// Goes as far as it can with what has been received. Returns whether the handshake is over.
  bool shake_hands();

  /// After the handshake.
  cluster::Certificate peer_certificate() const;
  const cluster::Certificate& own_certificate() const { return own_certificate_; }

  /// Takes from the socket, once all before has been used. Returns false if nothing was there.
  bool receive();

  /// Returns the part of the buffer that it could fill from what has been received.
  std::string_view decrypt(std::span<char> buffer);

  /// At most `piece_bytes`, once all before has been flushed.
  void encrypt(std::string_view bytes);

  /// Returns false if the socket could not take all.
  bool flush();

  const Socket& socket() const { return socket_; }
  std::uint64_t bytes_received() const { return bytes_received_; }
  std::uint64_t bytes_sent() const { return bytes_sent_; }

 private:
  TlsStream(Socket socket, ssl_ctx_st& context, Side side);

  /// Throws unless the call that gave this result only lacks input.
  void require_hunger(int result);

  Socket socket_;
  cluster::Certificate own_certificate_;
  bool is_between_nodes_ = false;
  std::unique_ptr<bio_st, int (*)(bio_st*)> network_;
  std::unique_ptr<ssl_st, void (*)(ssl_st*)> ssl_;
  std::uint64_t bytes_received_ = 0;
  std::uint64_t bytes_sent_ = 0;
};

}  // namespace sluice::wire
