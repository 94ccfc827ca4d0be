#pragma once

// One end of a TCP connection, with or without TLS, for clients and servers alike.

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include <sluice/flows/net/tls.hpp>
#include <sluice/flows/os/descriptor.hpp>

namespace sluice::net {

/// No call blocks or raises SIGPIPE. A call that fails throws Outage with the bare reason, such as "Connection reset by
/// peer", and the stream is then of no more use. Not thread-safe.
class Stream {
 public:
  /// `socket` is connected and does not block.
  explicit Stream(os::Descriptor socket) : socket_(std::move(socket)), socket_number_(socket_.number()) {}
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  /// Both begin TLS. Call handshake() next. A client checks that the server's certificate is for `host`.
  void accept_tls(ssl_ctx_st& context);
  void connect_tls(ssl_ctx_st& context, const std::string& host);

  /// Returns true once it is complete, and at once without TLS.
  bool handshake();

  /// Returns how many bytes it has read. That is zero if none are there, and at the end: see has_ended().
  std::size_t read(std::span<char> buffer);

  /// Returns how many bytes it has taken, perhaps none. The next call must begin with those that it did not take.
  std::size_t write(std::string_view bytes);

  /// Whether read() would return bytes. It takes none, but notices the end of the stream and an alert of TLS.
  bool has_input();

  /// Whether bytes wait in the TLS library, where poll(2) does not see them.
  bool has_buffered_input() const;

  /// Tells the other end that nothing more will come. Never throws.
  void shut_down_writing();

  /// Whether a read has found that the other end will send nothing more.
  bool has_ended() const { return has_ended_; }

  /// Whether the last call that did nothing waits for room to write, and not for input.
  bool waits_to_write() const { return waits_to_write_; }

  int descriptor() const { return socket_.number(); }

  /// Null without TLS.
  const ssl_st* tls() const { return tls_.get(); }

  /// Whether the server may yet refuse this client's certificate. In TLS 1.3 it does so after the client's handshake.
  bool awaits_verdict() const;

 private:
  struct FreeTls {
    void operator()(ssl_st* tls) const;
  };

  void begin_tls(ssl_ctx_st& context);
  std::size_t receive(std::span<char> buffer, bool only_peeks);
  /// For a call of OpenSSL that did nothing. Returns whether it may be repeated, and false at the end of the stream.
  bool explain_tls_result(int result);

  os::Descriptor socket_;
  int socket_number_;  ///< for OpenSSL to point to
  std::unique_ptr<ssl_st, FreeTls> tls_;
  bool is_certificate_requested_ = false;
  bool has_ended_ = false;
  bool waits_to_write_ = false;
};

}  // namespace sluice::net
