#pragma once

// Cuts one TCP stream into messages. The stream is read straight into a Block, and only the unfinished message at the
// end of a read is copied.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/modules/sockets/listen/block.hpp>
#include <sluice/flows/modules/sockets/listen/listener_options.hpp>

namespace sluice::sockets_module {

/// For each read, call prepare() and then consume(). Empty messages are skipped. Not thread-safe.
class Framer {
 public:
  /// A message that is too long is given in parts of about this size, or of the limit if that is larger.
  static constexpr std::size_t default_part_bytes = mebibytes(4).bytes;

  /// `framing` must outlive it.
  explicit Framer(const Framing& framing, std::size_t part_bytes = default_part_bytes);

  /// Returns the space at the block's end to read into, at least Block::least_read_bytes.
  std::span<char> prepare(Block& block);

  /// Adds the frames that the first `size` bytes of that space complete. `end` is how the stream has ended, if it has.
  /// Returns false if a message is lost, because its spilled start cannot be read.
  bool consume(Block& block, std::size_t size, std::optional<Ending> end);

  /// The part of the unfinished message that is in memory.
  std::string_view held() const { return held_.view(); }
  std::size_t memory_bytes() const { return held_.capacity(); }

  /// Replaces held() by a copy on the disk. `hold` is the ContentWriter::hold() of that.
  void spill(const Content& copy, std::shared_ptr<const void> hold);

 private:
  enum class State { between_messages, delimited, counted };

  std::size_t unfinished_bytes() const { return spilled_.size() + held_.size(); }
  bool begin_message(std::string_view& input, bool is_at_end);
  bool add_frame(Block& block, std::string_view last_part, Ending ending);
  bool restore_unfinished(char* target);

  const Framing& framing_;
  std::size_t part_bytes_;

  State state_ = State::between_messages;
  std::uint64_t left_to_count_ = 0;
  bool was_counted_ = false;         ///< the message before this one
  bool is_too_long_ = false;         ///< a part of this message has been given already
  std::uint64_t received_ = 0;       ///< of the whole stream
  std::uint64_t message_start_ = 0;  ///< in the stream
  std::size_t block_start_ = 0;      ///< the block's size before prepare()

  // The unfinished message is `spilled_` and then `held_`.
  Content spilled_;
  std::vector<std::shared_ptr<const void>> spill_holds_;
  ByteBuffer held_;
  std::string undecided_;  ///< the last bytes, if they may begin a delimiter or a count
};

}  // namespace sluice::sockets_module
