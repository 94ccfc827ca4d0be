#pragma once

// A sender's socket.

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>

#include <sluice/flows/modules/sockets/send/sender_options.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice::sockets_module {

/// Its calls throw Outage and Stopped. Not thread-safe.
class Link {
 public:
  virtual ~Link() = default;

  /// Discards what the receiver has sent, and returns whether the link can be used for another batch. Never throws.
  virtual bool is_usable() = 0;

  /// Readable when is_usable() has something to do. Negative if it never has.
  virtual int input_descriptor() const = 0;

  /// `ends` has the offset after each datagram. TCP ignores it.
  virtual void send(std::string_view bytes, std::span<const std::size_t> ends, Step& step) = 0;

  /// Returns once all that was sent has arrived, as far as the protocol tells. With `is_last` nothing more follows.
  virtual void confirm(bool is_last, Step& step) = 0;
};

/// `options` must outlive the links. `tls` may be null.
std::unique_ptr<Link> connect_over_tcp(const SenderOptions& options, std::shared_ptr<ssl_ctx_st> tls, Step& step);
std::unique_ptr<Link> connect_over_udp(const SenderOptions& options);

}  // namespace sluice::sockets_module
