#pragma once

// The side of a listener that faces the network.

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include <sluice/flows/modules/sockets/listen/block.hpp>
#include <sluice/flows/modules/sockets/listen/listener_options.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice::sockets_module {

using Clock = std::chrono::steady_clock;

/// It listens from its construction on. Its methods are for the source's thread.
class Receiver {
 public:
  virtual ~Receiver() = default;

  virtual net::HostPort address() const = 0;

  /// Readable when receive() or report() has something to do.
  virtual int descriptor() const = 0;

  /// Adds messages to a block that is not full, and never waits. Returns false if it found nothing to do. If it
  /// throws, the block is still valid and no message is lost.
  virtual bool receive(Block& block) = 0;

  /// Logs what has gone wrong since the last call, at a limited rate. Returns when to call it again, if it has held
  /// something back.
  virtual std::optional<Duration> report(Step& step) = 0;

  /// Begins to refuse input. Call receive() until is_closed(), which takes about a second at most.
  virtual void close() = 0;
  virtual bool is_closed() const = 0;
};

/// `options` must outlive them. Both throw Outage if they cannot listen.
std::unique_ptr<Receiver> listen_on_tcp(const ListenerOptions& options,
                                        std::function<std::unique_ptr<ContentWriter>()> new_writer, Step& step);
std::unique_ptr<Receiver> listen_on_udp(const ListenerOptions& options, Step& step);

/// A socket that is bound as the options say, does not block, and for TCP listens. Throws Outage.
os::Descriptor open_listening_socket(const ListenerOptions& options);

/// Counts events, and lets them be logged at most once in 10 seconds.
class WarningLimiter {
 public:
  void count(std::uint64_t events) { unreported_ += events; }

  /// For Receiver::report(). `words` makes the warning for that many events.
  std::optional<Duration> report(Step& step, const std::function<std::string(std::uint64_t)>& words);

  /// The next report is not held back.
  void allow_now() { quiet_until_ = {}; }

 private:
  std::uint64_t unreported_ = 0;
  Clock::time_point quiet_until_;
};

}  // namespace sluice::sockets_module
