#pragma once

// The moves of flowfiles that a change to the signals, or to the counts of descendants, calls for.

#include <optional>
#include <string>
#include <vector>

#include <sluice/flows/model/batch.hpp>

namespace sluice::waiting {

/// Flowfiles that are done waiting.
struct Release {
  std::string processor;
  std::string relationship;
  Siblings flowfiles;
  std::optional<Uuid> ticket;  ///< see ParkedWaiter
};

/// Flowfiles that a processor has parked.
struct ParkedFlowfiles {
  std::string processor;
  Batch flowfiles;
};

struct SignalEffects {
  std::vector<Release> releases;
  std::vector<ParkedFlowfiles> parked;  ///< these two leave out proxies for other nodes' waiters
  std::vector<ParkedFlowfiles> unparked;
  std::vector<std::string> warnings;
};

/// Adds to the last item of the list, if that is the same processor's.
inline void append(std::vector<ParkedFlowfiles>& list, const std::string& processor, Siblings flowfiles) {
  if (list.empty() || list.back().processor != processor) list.push_back({processor, {}});
  list.back().flowfiles.append(std::move(flowfiles));
}

}  // namespace sluice::waiting
