#pragma once

// `sluice check`: verifies a store, and compares its queues' totals with a full scan.

#include <sluice/actors/admin/stored_flow.hpp>

namespace sluice::admin {

struct StoreCheck {
  recovery::Verification verification;  ///< with a finding for each wrong total as well
  Load flowfiles;                       ///< queued, parked and dead
  bool compared_totals = false;         ///< false if records are damaged, or an engine commits meanwhile
};

/// Runs Store::verify(), and compares the stored total of each queue with a scan. Changes nothing.
StoreCheck check_store(const store::Store& store, TimePoint now);

}  // namespace sluice::admin
