#pragma once

#include <functional>
#include <memory>
#include <optional>

#include <sluice/actors/cluster/wire/event_loop.hpp>
#include <sluice/actors/cluster/wire/tls_stream.hpp>

namespace sluice::wire {

/// Takes a stream whose other end has shown a certificate of the authority.
using Secured = std::function<void(std::unique_ptr<TlsStream>)>;

/// A TLS handshake with a deadline. It calls one of the two functions, never from the constructor, and that function
/// may destroy it.
class Handshake {
 public:
  Handshake(EventLoop& loop, std::unique_ptr<TlsStream> stream, Duration timeout, Secured on_done, Failure on_failed);

  bool is_silent() const { return stream_->bytes_received() == 0; }

 private:
  void go_on();

  /// Returns false if it has to wait.
  bool exchange();
  void fail(const std::string& reason);

  std::unique_ptr<TlsStream> stream_;
  std::optional<Watch> watch_;
  std::optional<Timer> deadline_;
  Secured on_done_;
  Failure on_failed_;
};

}  // namespace sluice::wire
