#pragma once

#include <sluice/flows/base/error.hpp>

namespace sluice {

/// A sink's one destination cannot be reached. That is an outage, unless the flow has a use of its own for `failure`:
/// then the flowfile fails, with what the sink has set on it.
class Unreachable : public Outage {
 public:
  using Outage::Outage;
};

}  // namespace sluice
