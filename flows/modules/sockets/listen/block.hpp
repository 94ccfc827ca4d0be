#pragma once

// Received bytes, and where the messages lie in them.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include <sluice/flows/modules/sockets/listen/received_message.hpp>
#include <sluice/flows/sdk/byte_buffer.hpp>

namespace sluice::sockets_module {

/// Its bytes become content in one write, with the framing between the messages, and each flowfile is a range of that.
struct Block {
  /// The content store packs pieces of up to 256 KB into shared files. A block of this size also stays in the CPU's
  /// cache from its read to its write.
  static constexpr std::size_t usual_bytes = kibibytes(240).bytes;
  /// A read may need room for one record of TLS.
  static constexpr std::size_t least_read_bytes = kibibytes(16).bytes;

  struct Frame {
    std::size_t offset;
    std::size_t length;
    std::uint64_t position;  ///< see ReceivedMessage
    Ending ending;
  };

  /// Consecutive frames from one peer.
  struct Run {
    std::shared_ptr<const Peer> peer;
    std::size_t end;  ///< the index after its last frame
  };

  std::string_view text(const Frame& frame) const { return bytes.view().substr(frame.offset, frame.length); }
  bool is_full() const { return bytes.size() + least_read_bytes > usual_bytes; }
  std::size_t memory_bytes() const {
    return bytes.size() + frames.size() * sizeof(Frame) + runs.size() * (sizeof(Run) + sizeof(Peer));
  }

  /// Says who sent the frames that were added since the last call.
  void end_run(const std::shared_ptr<const Peer>& peer) {
    if (frames.size() == (runs.empty() ? 0 : runs.back().end)) return;
    if (runs.empty() || runs.back().peer != peer) runs.push_back({peer});
    runs.back().end = frames.size();
  }

  void add(const std::shared_ptr<const Peer>& peer, std::string_view message, Ending ending) {
    frames.push_back({bytes.size(), message.size(), 0, ending});
    bytes.append(message);
    end_run(peer);
  }

  /// Keeps its capacity, unless that is unusually large.
  void clear() {
    if (bytes.capacity() + frames.capacity() * sizeof(Frame) > 3 * usual_bytes) *this = {};
    bytes.clear();
    frames.clear();
    runs.clear();
  }

  ByteBuffer bytes;
  std::vector<Frame> frames;  ///< in the order of their offsets
  std::vector<Run> runs;
};

}  // namespace sluice::sockets_module
