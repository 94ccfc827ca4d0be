#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <string_view>

#include <sluice/actors/cluster/wire/event_loop.hpp>
#include <sluice/actors/cluster/wire/tls_stream.hpp>

namespace sluice::wire {

struct ByteCounts {
  std::atomic<std::uint64_t> sent = 0;
  std::atomic<std::uint64_t> received = 0;
};

/// Moves bytes both ways between a TLS stream and a plain socket, and reads no more from one than the other will take.
/// From start() on it belongs to the loop's thread.
class Pump {
 public:
  /// `on_ended` is called once, when either has ended or failed. Throws Error.
  Pump(EventLoop& loop, std::unique_ptr<TlsStream> secure, Socket plain, ByteCounts& counts, Failure on_ended);
  ~Pump();

  void start();

 private:
  using Buffer = std::array<char, TlsStream::piece_bytes>;
  using Direction = void (Pump::*)();

  Task turn(Direction direction);
  void take_turn(Direction direction);
  void carry_in();
  void carry_out();

  std::unique_ptr<TlsStream> secure_;
  Socket plain_;
  Watch secure_watch_;
  Watch plain_watch_;
  ByteCounts& counts_;
  Failure on_ended_;
  std::unique_ptr<Buffer> inward_ = std::make_unique_for_overwrite<Buffer>();
  std::unique_ptr<Buffer> outward_ = std::make_unique_for_overwrite<Buffer>();
  std::string_view undelivered_;  ///< in `inward_`
  std::uint64_t counted_sent_ = 0;
  std::uint64_t counted_received_ = 0;
  bool is_backed_up_ = false;
};

}  // namespace sluice::wire
