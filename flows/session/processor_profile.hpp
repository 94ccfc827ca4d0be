#pragma once

// What the flow checker, the storage and the runtime need to know about a processor, collected into one plain value so
// that they need not ask which form it has.

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include <sluice/flows/sdk/processor.hpp>

namespace sluice::session {

/// The answers of a processor's form. Those that its form does not have are as below. See sdk/processor.hpp.
struct ProcessorProfile {
  bool is_source = false;  ///< a listener is one too
  bool is_listener = false;
  bool runs_in_parallel = false;  ///< of a source
  bool is_sink = false;           ///< a batch sink is one too
  OutsideAccess outside_access = OutsideAccess::none;
  bool gathers = false;
  bool is_triggered = false;
  std::optional<SignalClaim> signal_claim;  ///< of a Parking processor

  bool keeps_state = false;
  bool shares_state = false;
  bool uses_cache = false;
  bool uses_signals = false;
  bool picks_by_room = false;
  bool awaits_descendants = false;
  bool reassembles = false;
  bool consumes = false;
  bool generates = false;
  std::size_t flowfiles_per_turn = 1;
  std::string node_attribute;
  std::vector<std::string> ignored_failures;
};

ProcessorProfile profile_of(Processor& processor);

}  // namespace sluice::session
