#pragma once

// What a sink throws when it cannot connect to its server.

#include <sluice/flows/base/error.hpp>

namespace sluice {

/// A sink's one destination cannot be reached. That is an outage, unless the flow connects or terminates `failure`:
/// then the flowfile fails, with what the sink has set on it.
class Unreachable : public Outage {
 public:
  using Outage::Outage;
};

}  // namespace sluice
