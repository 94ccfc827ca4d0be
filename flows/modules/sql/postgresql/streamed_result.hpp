#pragma once

// The results of the command that a session has just sent, one row at a time.

#include <memory>

#include <sluice/flows/modules/sql/postgresql/copied_result.hpp>
#include <sluice/flows/modules/sql/postgresql/side_connection.hpp>
#include <sluice/flows/modules/sql/postgresql/types.hpp>

namespace sluice::sql_module::postgresql {

/// Waits for the first. All the arguments must outlive the result.
std::unique_ptr<Result> read_results(Session& session, const CallLimits& limits, TypeCatalog& types,
                                     SideConnection& side, ResultSizes& sizes);

}  // namespace sluice::sql_module::postgresql
