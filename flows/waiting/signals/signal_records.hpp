#pragma once

// The form in which a signal's counts move to another node.

#include <sluice/flows/model/signal.hpp>

namespace sluice::waiting {

/// The encoded nodes and marks of one signal, by key.
struct SignalRecords {
  SignalName signal;
  AttributeMap records;
};

}  // namespace sluice::waiting
