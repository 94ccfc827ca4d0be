#pragma once

// The frames of AMQP 0-9-1. librabbitmq encodes and decodes the methods and properties in them. Its own connections are
// not used: their writes have no time limit, cannot be stopped, and take three system calls for each message.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#if __has_include(<rabbitmq-c/amqp.h>)
#include <rabbitmq-c/amqp.h>
#else
#include <amqp.h>
#endif

#include <sluice/flows/sdk/flowfiles.hpp>

namespace sluice::amqp_module {

/// Names, routing keys and most properties have their length in one byte.
inline constexpr std::size_t longest_short_string = 255;

/// The type, the channel and the size before a frame's payload, and the mark after it.
inline constexpr std::size_t frame_overhead = 8;

/// Each connection has one channel, with this number.
inline constexpr std::uint16_t work_channel = 1;

/// A view, which the library only reads.
inline amqp_bytes_t bytes_of(std::string_view text) { return {text.size(), const_cast<char*>(text.data())}; }
inline std::string_view text_of(const amqp_bytes_t& bytes) {
  return {static_cast<const char*>(bytes.bytes), bytes.len};
}

amqp_table_entry_t text_entry(std::string_view key, std::string_view value);

/// It points into the bytes that it was read from.
struct Frame {
  /// The frame that `bytes` begin with, or nothing if it is incomplete. Throws Error if they are no frame.
  static std::optional<Frame> parse(std::string_view bytes);

  std::size_t size() const { return payload.size() + frame_overhead; }

  /// Zero if it holds no method.
  amqp_method_number_t method() const;

  /// For a content header.
  std::uint64_t body_size() const;

  std::uint8_t type = 0;
  std::uint16_t channel = 0;
  std::string_view payload;
};

/// Its results point into the frame, and last until its next call. It throws Error if the frame is malformed.
class FrameDecoder {
 public:
  FrameDecoder();
  FrameDecoder(const FrameDecoder&) = delete;
  FrameDecoder& operator=(const FrameDecoder&) = delete;
  ~FrameDecoder();

  /// `Fields` is the library's struct for the frame's method.
  template <class Fields>
  const Fields& fields(const Frame& method) {
    return *static_cast<const Fields*>(decode_method(method));
  }

  const amqp_basic_properties_t& properties(const Frame& header);

 private:
  const void* decode_method(const Frame& method);

  amqp_pool_t pool_{};
};

// These append frames to `out`. A message is a method, a content header, and as many frames as its body needs.

void append_method(ByteBuffer& out, std::uint16_t channel, amqp_method_number_t method, const void* fields);

/// Throws Error if the properties do not fit one frame.
void append_content_header(ByteBuffer& out, const amqp_basic_properties_t& properties, std::uint64_t body_size,
                           std::size_t frame_max);

void append_body(ByteBuffer& out, std::string_view body, std::size_t frame_max);

void append_heartbeat(ByteBuffer& out);

}  // namespace sluice::amqp_module
