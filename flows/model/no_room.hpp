#pragma once

// Back pressure from the disk: what a writer asks for before it writes content, and how it is refused.

#include <cstdint>
#include <string>

#include <sluice/flows/base/error.hpp>

namespace sluice {

/// The flowfiles that are queued after a processor, and that need room on the disk to go on.
struct Backlog {
  std::uint64_t bytes = 0;
  std::uint64_t flowfile_bytes = 0;  ///< the mean size, in the queue where that is largest
  bool may_grow = true;              ///< false if only sinks at the flow's end are left, which at most copy them
};

/// Content that is about to be written.
struct SpaceRequest {
  std::uint64_t bytes = 0;  ///< must fit a disk; zero if it is not known

  /// The budget only keeps a batch from beginning. So an input that is larger than all of it still gets through.
  bool begins_batch = true;

  /// What a processor makes of flowfiles that are in the flow already may use a disk's reserve. New input may not.
  bool may_use_reserve = false;

  Backlog backlog;  ///< room for this must be left

  static SpaceRequest output(std::uint64_t bytes, const Backlog& backlog = {}) { return {bytes, false, true, backlog}; }
};

/// A ContentWriter has refused to write, because of the room that is left. The engine calls the processor again when
/// there is more. A source may catch it, keep what it has taken so far, and return.
class NoRoom : public Outage {
 public:
  NoRoom(const std::string& reason, const SpaceRequest& wanted) : Outage(reason), wanted_(wanted) {}

  /// What must fit before another try can get further.
  const SpaceRequest& wanted() const { return wanted_; }

 private:
  SpaceRequest wanted_;
};

}  // namespace sluice
