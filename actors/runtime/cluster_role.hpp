#pragma once

// What the actors of processors need to know of this node's role in its cluster. cluster::Membership implements it.

#include <sluice/flows/base/term.hpp>

namespace sluice::runtime {

/// Thread-safe, and cheap to ask.
class ClusterRole {
 public:
  virtual ~ClusterRole() = default;

  /// The latest term that this node knows of. Lineages that begin now belong to it.
  virtual Term term() const = 0;

  /// The term in which this node runs the `primary_only` processors, or zero if it does not.
  virtual Term led_term() const = 0;

  /// Whether no other node can have begun a term after this one. It turns false by the clock, with no message.
  virtual bool holds_lease(const Term& term) const = 0;

  /// Whether this node is draining, and so starts no new work.
  virtual bool is_leaving() const = 0;
};

}  // namespace sluice::runtime
