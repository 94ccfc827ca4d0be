#pragma once

#include <functional>

#include <sluice/flows/model/table.hpp>

namespace sluice::waiting {

/// After damaged records have been set aside: makes the signals list exactly the waiters that are stored. Calls
/// `commit` now and then and at the end, for the caller to commit the table's changes.
void repair_signals(Table& table, const std::function<void()>& commit);

}  // namespace sluice::waiting
