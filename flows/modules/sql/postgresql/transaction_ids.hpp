#pragma once

// Tells after a crash whether a transaction has committed, by its id.
//
// The server keeps its counter of ids only in memory, and recovers it from the write-ahead log (WAL). If it crashes
// before a record with our id or a later one is on disk, it gives the id to another transaction, whose commit would
// pass for ours. So an id is returned only once such a record is on disk.
//
// An id is `SYSTEM/TIMELINE/XID`. The first tells clusters apart. The second changes when a standby is promoted or a
// backup is recovered, either of which may lack our transaction and reuse its number.

#include <optional>
#include <string>
#include <string_view>

#include <sluice/flows/modules/sql/postgresql/side_connection.hpp>

namespace sluice::sql_module::postgresql {

/// Returns nothing, and leaves the transaction as it was, if the server or the user lacks the functions.
std::optional<std::string> durable_transaction_id(Session& session, SideConnection& side);

/// Ends the transaction if one of this user's backends still holds it open.
TransactionStatus status_of_transaction(Session& session, std::string_view id);

}  // namespace sluice::sql_module::postgresql
