#pragma once

// Fetches the flowfiles whose waits for descendants have ended, and gives them the `descendants.*` attributes.

#include <optional>

#include <sluice/flows/waiting/descendants/ancestor_page.hpp>
#include <sluice/flows/waiting/descendants/count_changes.hpp>
#include <sluice/flows/waiting/signals/signal_effects.hpp>

namespace sluice::waiting {

/// Siblings that are released one after another with the same counts stay siblings. Make one for each transaction. What
/// it is given must outlive it. Not thread-safe.
class AncestorReleaser {
 public:
  AncestorReleaser(const Table& table, std::vector<Release>& releases, std::vector<ParkedFlowfiles>& unparked)
      : table_(table), releases_(releases), unparked_(unparked) {}

  /// Does nothing if the flowfile is not stored.
  void release(const Uuid& id, Descendants descendants);

 private:
  const Table& table_;
  std::vector<Release>& releases_;
  std::vector<ParkedFlowfiles>& unparked_;
  std::optional<AncestorPage> page_;

  /// The last release from `page_`, if the next may share its traits.
  std::shared_ptr<const Traits> last_traits_;
  Descendants last_counts_;
};

}  // namespace sluice::waiting
