#pragma once

// Reads the new bytes of a tailed file, up to the end of the last complete line or multi-line message.

#include <cstdint>
#include <optional>

#include <sluice/flows/modules/files/tail/tracked_file.hpp>
#include <sluice/flows/sdk/regex.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice::files_module {

/// Decides how much of what is new in a file is complete.
struct TailReader {
  /// The most that one flowfile holds, unless a single line or message is longer.
  static constexpr ByteSize largest_piece = mebibytes(8);

  /// Returns the next complete lines, which end at the read position, and moves the read position there. If it stays
  /// where it is, there is nothing more for now.
  Content read(Step& step, TrackedFile& tracked, File& file) const;

  std::optional<Regex> message_start;  ///< found at the start of a line
  std::uint64_t largest_message = UINT64_MAX;
  Duration zero_fill_timeout{};
  Duration post_rotation_delay{};
};

}  // namespace sluice::files_module
