#pragma once

// The position that a splitter commits with each run, so that a split resumes after a restart.

#include <cstdint>
#include <string>
#include <string_view>

#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/base/error.hpp>

namespace sluice {

/// What is committed of a split that has been counted.
struct SplitProgress {
  std::string type;  ///< of the processor
  std::string plan;
  Uuid id;
  std::uint64_t count = 0;
  std::uint64_t sent = 0;
  std::string bookmark;  ///< where in the content to go on

  /// For an empty position, a split that has not begun. Throws Error if another type of processor began it.
  static SplitProgress decode(std::string_view position, const std::string& type) {
    if (position.empty()) return {.type = type};
    Decoder in(position);
    SplitProgress progress{std::string(in.text()), std::string(in.text()), in.uuid(), in.number(), in.number(),
                           std::string(in.text())};
    if (progress.type != type) {
      throw Error("a {} of this name had sent {} of this flowfile's {} fragments, and a {} cannot send the rest",
                  progress.type, progress.sent, progress.count, type);
    }
    return progress;
  }

  std::string encode() const {
    return Encoder().text(type).text(plan).uuid(id).number(count).number(sent).text(bookmark).take();
  }

  /// For a second pass that finds fewer fragments than the first.
  Error ended_early() const {
    return {"the content gave {} fragments when counted and {} when read again: check the disk that holds it", count,
            sent};
  }
};

}  // namespace sluice
