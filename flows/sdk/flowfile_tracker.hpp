#pragma once

// Lets a service learn when the last flowfile with some attribute value has left the flow. The HTTP context map uses it
// to answer a request whose flowfiles are all gone.

#include <cstdint>
#include <map>
#include <string>

#include <sluice/flows/model/attributes.hpp>

namespace sluice {

/// A service that also derives from this is told how many flowfiles carry each value of one attribute. It is told of
/// transactions in the order of their commits, but before they are synced.
class FlowFileTracker {
 public:
  /// What one transaction did to the flowfiles that carry one value.
  struct Change {
    std::int64_t gained = 0;  ///< negative if there are fewer now
    bool has_ended = false;   ///< some were terminated, expired or purged, or became dead letters
    bool has_left = false;    ///< some went to another node, where they are not tracked
  };
  using Changes = std::map<std::string, Change>;

  virtual ~FlowFileTracker() = default;

  virtual AttributeKey tracked_attribute() const = 0;

  /// While this is false, the engine spends nothing on it.
  virtual bool is_tracking() const = 0;

  /// It must not block.
  virtual void track(const Changes& changes) = 0;
};

}  // namespace sluice
