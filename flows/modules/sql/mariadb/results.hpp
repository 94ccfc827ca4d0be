#pragma once

// Runs statements, and reads their rows from the socket one at a time.

#include <memory>
#include <span>
#include <string_view>

#include <sluice/flows/modules/sql/mariadb/values.hpp>

namespace sluice::sql_module::mariadb {

std::unique_ptr<Result> execute_text(Session& session, const ValueCodec& codec, std::string_view sql);

std::unique_ptr<Result> execute_prepared(Session& session, const ValueCodec& codec, std::string_view sql,
                                         std::span<BoundValue> values);

}  // namespace sluice::sql_module::mariadb
