#pragma once

// A flowfile that takes a failure relationship while an AwaitDescendants waits for it gets a mark, which its clones,
// fragments and bundles inherit. The mark comes off when the flowfile leaves the same processor by another
// relationship, as after a retry. One that is still there when the flowfile ends is a failure of that wait.

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/model/batch.hpp>

namespace sluice {

class Environment;

struct FailureCause {
  std::string processor;
  std::string relationship;
  std::string reason;
  TimePoint time;
};

/// Traits::failures is sorted by wait, and one wait's marks are in the order in which they were made.
struct FailureMark {
  Uuid wait;
  std::shared_ptr<const FailureCause> cause;
};

/// Flowfiles leave a processor.
struct ProcessorExit {
  std::string_view processor;
  std::string_view relationship;
  std::string_view reason;  ///< for a failure; may be empty
  bool is_merge = false;
  bool is_failure = false;  ///< the relationship means that the processor's work was not done
};

/// The batch with the marks that it has after the exit. Nothing if it has none and gets none.
std::optional<Batch> marked_after(const ProcessorExit& exit, const Batch& batch, const Environment& environment);

/// The batch without the marks of the processors that `drops` picks. Nothing if it has no marks.
std::optional<Batch> without_marks(const Batch& batch, const std::function<bool(const std::string& processor)>& drops);

/// Gives a bundle the marks of a member.
void inherit_marks(Traits& bundle, const Traits& member);

std::span<const FailureMark> marks_for(const Traits& traits, const Uuid& wait);

}  // namespace sluice
