#pragma once

// The two ways to write many rows. The session and the limits must outlive a writer.

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include <sluice/flows/modules/sql/postgresql/session.hpp>

namespace sluice::sql_module::postgresql {

/// Runs a prepared statement for each row, without waiting for the answers.
std::unique_ptr<RowWriter> make_pipeline_writer(Session& session, const CallLimits& limits, std::string_view sql,
                                                std::span<const Column> columns);

/// Uses COPY, unless there are only a few rows or it would not have the effect of INSERT.
std::unique_ptr<RowWriter> make_insert_writer(Session& session, const CallLimits& limits, std::string_view table,
                                              std::span<const std::string> names, std::span<const Column> columns);

}  // namespace sluice::sql_module::postgresql
