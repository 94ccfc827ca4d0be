#pragma once

// Chooses how large a BatchSink's next batch is, so as to find what the other side refuses in few tries.
//
// A refused batch is halved until the part at fault is alone. Batches then grow again from one. So the flowfiles that
// are written in vain are a small multiple of all, whether one in 5,000 is bad or each one.

#include <algorithm>
#include <cstddef>

namespace sluice::processors {

/// It counts parts, each of which is one flowfile or one whole group.
class BatchSizer {
 public:
  explicit BatchSizer(std::size_t most) : most_(most), limit_(most) {}

  std::size_t limit() const { return limit_; }

  /// For a batch of two parts or more. `blames_last` says that the writer threw while it was given the last.
  void note_refused(std::size_t parts, bool blames_last) {
    suspects_ = parts;
    // A writer that buffers may be reporting an earlier part, so at least every other try is a half.
    has_followed_blame_ = blames_last && !has_followed_blame_;
    limit_ = has_followed_blame_ ? parts - 1 : parts / 2;
  }

  void note_refused_alone() {
    suspects_ = 0;
    has_followed_blame_ = false;
    limit_ = 1;
  }

  void note_committed(std::size_t parts) {
    suspects_ -= std::min(suspects_, parts);
    has_followed_blame_ = false;
    limit_ =
        suspects_ > 0 ? std::max<std::size_t>(suspects_ / 2, 1) : std::min(std::max(growth * parts, limit_), most_);
  }

 private:
  static constexpr std::size_t growth = 4;

  std::size_t most_;
  std::size_t limit_;
  std::size_t suspects_ = 0;  ///< the next parts, among which one was refused
  bool has_followed_blame_ = false;
};

}  // namespace sluice::processors
