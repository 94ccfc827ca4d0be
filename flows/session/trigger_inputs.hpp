#pragma once

// The flowfiles that one call of a Triggered processor may take, by their ids, and what has become of each.

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include <sluice/flows/sdk/triggered.hpp>

namespace sluice::session {

/// How often a flowfile has taken a relationship that is retried, and how often it has been blamed for a fault.
struct Tries {
  std::uint64_t retries = 0;
  std::uint64_t faults = 0;
};

enum class InputState : std::uint8_t {
  waiting,
  taken,      ///< by the open session
  returning,  ///< the same, to be requeued or rolled back
  put_back,   ///< into the queue that it came from, in another entry
  gone,       ///< from its queue, or from the held flowfiles
};

struct HeldInput {
  Siblings flowfile;
  Tries tries;
  InputState state = InputState::waiting;
};

using HeldInputs = std::map<InputId, HeldInput>;

/// Not thread-safe.
class TriggerInputs {
 public:
  /// Where an input is. Valid until the next offer() or hold_only().
  struct Place {
    const Siblings& group;
    std::size_t index;
    Tries tries;
    InputState& state;
    bool is_held;

    Siblings alone() const { return group.part(index, 1); }
  };

  /// What hold_only() has changed.
  struct HeldChanges {
    Batch added;
    std::vector<InputId> added_ids;  ///< rising
    Batch removed;
    std::vector<InputId> removed_ids;  ///< rising
  };

  /// `held` belongs to the task, and must outlive this.
  TriggerInputs(InputId first, HeldInputs& held) : first_(first), held_(held) {}

  void offer(Siblings flowfiles, Tries tries);

  InputId first() const { return first_; }
  const Batch& offered() const { return offered_; }
  const HeldInputs& held() const { return held_; }

  /// By position in offered().
  std::span<const InputState> states() const { return states_; }

  /// Both throw Error for an unknown id, and the second also for an input that is put back or gone.
  Place find(InputId id);
  Place find_unsettled(InputId id);

  /// Ends the run. Of the offered inputs, those with these sorted ids are held from now on, if they are still waiting.
  /// Of the held ones, those that no longer wait are forgotten.
  HeldChanges hold_only(std::span<const InputId> ids);

 private:
  struct Part {
    Siblings flowfiles;
    std::size_t start;  ///< its position in `offered_`
    Tries tries;
  };

  const InputId first_;
  HeldInputs& held_;
  Batch offered_;
  std::vector<Part> parts_;
  std::size_t last_part_ = 0;  ///< that find() has looked into
  std::vector<InputState> states_;
};

}  // namespace sluice::session
