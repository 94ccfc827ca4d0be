#pragma once

// Makes the flowfiles that a Triggered processor creates from its inputs.
//
// A child stands in for its parent: it belongs to the same waits for descendants, and if the parent is a fragment of a
// split, the child is that fragment too. A child of several parents is the fragment that they all came from, if any.

#include <memory>
#include <span>

#include <sluice/flows/model/batch.hpp>
#include <sluice/flows/os/environment.hpp>
#include <sluice/flows/session/fragment_attributes.hpp>

namespace sluice::session {

/// The environment must outlive it. Not thread-safe.
class ChildMaker {
 public:
  explicit ChildMaker(Environment& environment) : environment_(environment) {}

  /// A flowfile with no content, and the attributes of the first parent. The other parents count only for the fragment
  /// stack: see ProcessSession::join() for the rest. Children that one parent gets in a row are siblings, unless it is
  /// a fragment.
  FlowFile child_of(std::span<const FlowFile> parents);

 private:
  Environment& environment_;
  FragmentAttributes attributes_;

  Uuid last_parent_;
  std::shared_ptr<const Traits> last_children_;  ///< null if the next child cannot join them
  std::uint64_t next_serial_ = 0;
};

}  // namespace sluice::session
