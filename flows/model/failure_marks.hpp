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
struct Flow;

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

/// Whether taking the relationship means that a processor's work on a flowfile was not done.
bool is_failure(std::string_view relationship);

/// Flowfiles leave a processor.
struct ProcessorExit {
  std::string_view processor;
  std::string_view relationship;
  std::string_view reason;  ///< for a failure; may be empty
  bool is_merge = false;
};

/// The batch with the marks that it has after the exit. Nothing if it has none and gets none.
std::optional<Batch> marked_after(const ProcessorExit& exit, const Batch& batch, const Environment& environment);

/// The batch without the marks of the processors that `drops` picks. Nothing if it has no marks.
std::optional<Batch> without_marks(const Batch& batch, const std::function<bool(const std::string& processor)>& drops);

/// Gives a bundle the marks of a member.
void inherit_marks(Traits& bundle, const Traits& member);

std::span<const FailureMark> marks_for(const Traits& traits, const Uuid& wait);

/// The relationships that `name` stands for in a property of the processor `node`, each as `processor.relationship`.
/// The name is that or a processor's alone, and is looked for in the node's group and then in those around it.
std::vector<std::string> relationships_named(const Flow& flow, std::size_t node, std::string_view name);

}  // namespace sluice
