#pragma once

// One connection that a listener has accepted.

#include <memory>
#include <optional>
#include <string>

#include <sluice/flows/modules/sockets/listen/framer.hpp>
#include <sluice/flows/modules/sockets/listen/receiver.hpp>

namespace sluice::sockets_module {

class TcpConnection {
 public:
  struct ReadResult {
    bool has_ended = false;
    bool has_lost_message = false;
    std::string failure;  ///< why TLS could not be set up, or the connection broke
  };

  /// `tls` may be null.
  TcpConnection(os::Descriptor socket, net::HostPort address, const Framing& framing, ssl_ctx_st* tls);

  /// Goes on with the handshake, and then reads once and adds the messages that are complete.
  ReadResult read(Block& block);

  /// Asks the sender to close the connection, by closing our half. What it still sends is read.
  void ask_to_close();

  /// Makes the kernel refuse all further input. What it has acknowledged is still read, and then the connection ends.
  void cut();

  /// Whether it has been silent since then, and no input waits.
  bool is_idle_since(Clock::time_point time) const;

  bool is_in_handshake() const { return is_in_handshake_; }
  bool waits_to_write() const { return stream_.waits_to_write(); }
  const net::HostPort& address() const { return peer_->address; }
  Framer& framer() { return framer_; }

 private:
  bool finish_handshake();
  void note_interruption();

  net::Stream stream_;
  std::shared_ptr<Peer> peer_;
  Framer framer_;
  Clock::time_point last_input_ = Clock::now();  ///< a handshake does not count
  bool is_in_handshake_;
  bool is_asked_to_close_ = false;
  bool is_interrupted_ = false;  ///< we began to close it before the sender did
};

}  // namespace sluice::sockets_module
