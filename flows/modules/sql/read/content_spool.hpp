#pragma once

// A queue of bytes that spills into content files, for output that must wait before it is sent.

#include <cstdint>
#include <deque>
#include <memory>
#include <set>
#include <string>
#include <string_view>

#include <sluice/flows/sdk/step.hpp>

namespace sluice::sql_module {

/// It may be used over many turns. Take its bytes either all as content or all as text. Not thread-safe.
class ContentSpool {
 public:
  void append(std::string_view bytes, Step& step);

  /// Moves what is in memory to the disk, unless that is little.
  void release_memory(Step& step);

  /// Removes the first bytes. A turn that sends the content must call hold_until_commit().
  Content take_content(std::uint64_t size, Step& step);
  /// The view lasts until the next call.
  std::string_view take_text(std::size_t size);

  /// Keeps what was taken from being trimmed off its files before a stored flowfile refers to it, even if the spool is
  /// destroyed first.
  void hold_until_commit(Step& step) const;

 private:
  void spill(Step& step);
  Content take_spilled(std::uint64_t most);
  std::string_view take_buffered(std::size_t most);

  // The bytes, in this order.
  std::string read_ahead_;
  std::size_t read_ahead_taken_ = 0;
  std::deque<Content> pieces_;
  std::uint64_t piece_taken_ = 0;
  std::string buffer_;
  std::size_t buffer_taken_ = 0;

  std::set<std::shared_ptr<const void>> holds_;
};

}  // namespace sluice::sql_module
