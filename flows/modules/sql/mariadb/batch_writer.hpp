#pragma once

// Sends the rows for one statement in batches: as arrays of parameters to MariaDB, as one INSERT with many rows after
// VALUES to MySQL, and otherwise one by one.

#include <memory>
#include <span>
#include <string_view>

#include <sluice/flows/modules/sql/mariadb/values.hpp>

namespace sluice::sql_module::mariadb {

std::unique_ptr<RowWriter> make_batch_writer(Session& session, const ValueCodec& codec, std::string_view sql,
                                             std::span<const Column> columns);

}  // namespace sluice::sql_module::mariadb
