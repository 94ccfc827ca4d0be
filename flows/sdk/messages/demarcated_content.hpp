#pragma once

// Cuts content of any size at a demarcator, with about one piece in memory.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <sluice/flows/sdk/step.hpp>

namespace sluice::messages {

/// Content up to this size is taken from Step::read(), which reads many siblings with one system call.
inline constexpr std::uint64_t max_small_content_bytes = kibibytes(64).bytes;

/// Not thread-safe.
class DemarcatedContent {
 public:
  /// The demarcator must not be empty. The step must stay valid until the last piece.
  void open(const FlowFile& flowfile, Step& step, std::string_view demarcator);

  /// The next piece that is not empty, valid until the next call. Of a piece that is larger than `max_bytes` it may
  /// return only a part, which is larger too. Throws Stopped, and as ContentFile::read() does.
  std::optional<std::string_view> next(std::uint64_t max_bytes);

 private:
  void read_more();

  Step* step_ = nullptr;
  std::string demarcator_;
  Content unread_;
  std::string buffer_;
  std::string_view rest_;  ///< read, and not yet returned
};

}  // namespace sluice::messages
