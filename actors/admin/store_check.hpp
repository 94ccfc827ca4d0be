#pragma once

#include <sluice/actors/admin/stored_flow.hpp>

namespace sluice::admin {

struct StoreCheck {
  recovery::Verification verification;  ///< with a finding for each wrong total as well
  Load flowfiles;                       ///< queued, parked and dead
  bool compared_totals = false;         ///< which cannot be done if records are damaged, or an engine commits meanwhile
};

/// Store::verify(), and the stored total of each place against a scan. Changes nothing.
StoreCheck check_store(const store::Store& store, TimePoint now);

}  // namespace sluice::admin
