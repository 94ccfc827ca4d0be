#pragma once

// The blocks that a listener has received. No sender will repeat them, so they stay in memory until the poll that made
// their flowfiles has succeeded.

#include <algorithm>
#include <cstddef>
#include <deque>
#include <utility>
#include <vector>

#include <sluice/flows/modules/sockets/listen/block.hpp>

namespace sluice::sockets_module {

class BlockQueue {
 public:
  /// Some frames of one block.
  struct Part {
    const Block& block;
    std::size_t first;
    std::size_t end;
  };

  /// Forgets what has been taken. Call it as a poll begins.
  void release_taken() {
    for (; !blocks_.empty() && (next_block_ > 0 || next_frame_ == blocks_.front().frames.size()); blocks_.pop_front()) {
      if (next_block_ > 0) {
        --next_block_;
      } else {
        next_frame_ = 0;
      }
      blocks_.front().clear();
      if (spare_.size() < max_spare) spare_.push_back(std::move(blocks_.front()));
    }
    first_frame_ = next_frame_;
  }

  /// Makes all that was taken since release_taken() wait again.
  void rewind() {
    next_block_ = 0;
    next_frame_ = first_frame_;
  }

  /// The block to receive into.
  Block& last() {
    if (blocks_.empty() || blocks_.back().is_full()) {
      blocks_.emplace_back();
      if (!spare_.empty()) {
        blocks_.back() = std::move(spare_.back());
        spare_.pop_back();
      }
    }
    return blocks_.back();
  }

  bool has_waiting() {
    while (next_block_ + 1 < blocks_.size() && next_frame_ == blocks_[next_block_].frames.size()) {
      ++next_block_;
      next_frame_ = 0;
    }
    return !blocks_.empty() && next_frame_ < blocks_[next_block_].frames.size();
  }

  /// At least one frame. Needs has_waiting().
  Part take(std::size_t most) {
    const Block& block = blocks_[next_block_];
    const std::size_t first = next_frame_;
    next_frame_ += std::clamp<std::size_t>(most, 1, block.frames.size() - first);
    return {block, first, next_frame_};
  }

  std::size_t memory_bytes() const {
    std::size_t sum = 0;
    for (const Block& block : blocks_) sum += block.memory_bytes();
    return sum;
  }

 private:
  static constexpr std::size_t max_spare = 32;

  std::deque<Block> blocks_;
  std::vector<Block> spare_;
  std::size_t first_frame_ = 0;  ///< of the first block, that is not released
  std::size_t next_block_ = 0;
  std::size_t next_frame_ = 0;
};

}  // namespace sluice::sockets_module
