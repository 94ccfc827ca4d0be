#pragma once

// Format 1 had a record for each signal's root, and one with a batch of its own for each waiter.

#include <sluice/flows/model/table.hpp>

namespace sluice::waiting {

/// Converts a bounded part of the signals' table to format 2, and returns whether more is left. Commit the table's
/// changes after each call. It may be run again from any commit.
bool migrate_signals(Table& table);

}  // namespace sluice::waiting
