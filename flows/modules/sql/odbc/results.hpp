#pragma once

// Reads the results of a statement. The worker fetches rows in small batches, so that few calls cross threads.

#include <functional>
#include <memory>

#include <sluice/flows/modules/sql/odbc/worker.hpp>

namespace sluice::sql_module::odbc {

/// Runs a new statement, and returns the status. It must own all that it uses, and lives as long as the result.
using StartStatement = std::function<SQLRETURN(Link&)>;

/// `limits` must outlive the result.
std::unique_ptr<Result> start_result(Worker& worker, const CallLimits& limits, StartStatement start);

/// Sets the column's type from ODBC's number for it and from its `type_name`, which it brings into the usual form.
void set_type(Column& column, std::int64_t odbc_type, Product product);

}  // namespace sluice::sql_module::odbc
