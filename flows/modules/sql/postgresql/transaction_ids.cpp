#include <thread>

#include <sluice/flows/modules/sql/postgresql/transaction_ids.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sql_module::postgresql {
namespace {

using Clock = std::chrono::steady_clock;

constexpr Duration max_flush_wait = std::chrono::seconds(30);
constexpr Duration max_termination_wait = std::chrono::seconds(2);

constexpr std::string_view system_identifier = "(SELECT system_identifier FROM pg_catalog.pg_control_system())";
/// The last checkpoint's timeline would be the old one for a while after a promotion.
constexpr std::string_view timeline =
    "pg_catalog.substr(pg_catalog.pg_walfile_name(pg_catalog.pg_current_wal_insert_lsn()), 1, 8)";

bool has_xid8(const Session& session) { return session.server_version() >= 130'000; }

std::string status_call(const Session& session, std::string_view xid) {
  return fmt::format("pg_catalog.{}({})", has_xid8(session) ? "pg_xact_status" : "txid_status", xid);
}

/// Writes a WAL record with a new id. Its subtransaction is to be rolled back, so that logical decoding never shows it.
std::string write_record(std::string_view content) {
  return fmt::format("pg_catalog.pg_logical_emit_message(true, 'sluice', {})", content);
}

struct Transaction {
  /// Also shows that the user may ask for a status.
  static std::string query(const Session& session) {
    const std::string_view xid = has_xid8(session) ? "pg_catalog.pg_current_xact_id()" : "pg_catalog.txid_current()";
    return fmt::format("SELECT {}, {}, {}, extract(epoch FROM pg_catalog.pg_postmaster_start_time()), {}", xid,
                       system_identifier, timeline, status_call(session, xid));
  }

  explicit Transaction(const std::vector<std::string>& row)
      : xid(parse_integer(row.at(0)).value_or(0)), history(row.at(1) + '/' + row.at(2)), server_start(row.at(3)) {}

  bool is_on_server_of(const Transaction& other) const {
    return history == other.history && server_start == other.server_start;
  }
  std::string id() const { return fmt::format("{}/{}", history, xid); }

  std::int64_t xid;
  std::string history;
  std::string server_start;
};

/// Runs `sql` so that it changes nothing, and so that a refusal leaves an open transaction usable.
Rows query_and_undo(Session& session, const std::string& sql) {
  session.finish_command();
  if (!session.is_in_transaction()) return session.query(sql);
  const std::string undo = "ROLLBACK TO SAVEPOINT sluice_id; RELEASE SAVEPOINT sluice_id";
  try {
    return session.query(fmt::format("SAVEPOINT sluice_id; {}; {}", sql, undo));
  } catch (const Refusal&) {
    session.query(undo);
    throw;
  }
}

template <class Condition>
bool becomes_true(Duration limit, Condition condition) {
  const Clock::time_point deadline = Clock::now() + limit;
  while (!condition()) {
    if (Clock::now() >= deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  return true;
}

/// The quick way: another transaction, with a later id, commits. A commit waits for the disk only if its transaction
/// has written a record.
std::optional<Transaction> secure_by_later_commit(Session& session, SideConnection& side) {
  const std::string commit = fmt::format("BEGIN; {}; SAVEPOINT s; SELECT {}; ROLLBACK TO SAVEPOINT s; {}; COMMIT",
                                         Transaction::query(session), write_record("''::text"), make_commit_durable);
  // A transaction that has written nothing gets its id only by the first round.
  for (int round = 0; round < 2; ++round) {
    const std::optional<Rows> rows = side.query(session, commit);
    if (!rows) break;
    const Transaction later(rows->at(0));
    // That ours is still open afterwards shows that the server has not crashed in between.
    Transaction ours(query_and_undo(session, Transaction::query(session)).at(0));
    if (!ours.is_on_server_of(later)) break;
    if (ours.xid < later.xid) return ours;
  }
  return std::nullopt;
}

/// The way that needs no second connection, and can take seconds: the server's WAL writer flushes full pages by itself,
/// so a second record fills the page of the first.
Transaction secure_by_waiting(Session& session) {
  const Rows rows = query_and_undo(
      session,
      fmt::format("{}; SELECT {}; SELECT {}", Transaction::query(session), write_record("''::text"),
                  write_record("pg_catalog.repeat(' ', pg_catalog.current_setting('wal_block_size')::integer)")));
  const std::string is_flushed = fmt::format("SELECT pg_catalog.pg_current_wal_flush_lsn() >= '{}'", rows.at(1).at(0));
  if (!becomes_true(max_flush_wait, [&] { return query_and_undo(session, is_flushed).at(0).at(0) == "t"; })) {
    throw TransientFailure("PostgreSQL has not flushed its log within {}; allow the user one more connection",
                           to_text(max_flush_wait));
  }
  return Transaction(rows.at(0));
}

TransactionStatus ask_status(Session& session, std::int64_t xid) {
  using enum TransactionStatus;
  try {
    const std::string sql = "SELECT " + status_call(session, fmt::format("'{}'", xid));
    const std::string status = query_and_undo(session, sql).at(0).at(0);
    if (status.empty()) return unknown;  // so old that the server has forgotten
    return status == "committed" ? committed : (status == "aborted" ? aborted : in_progress);
  } catch (const Refusal& refusal) {
    if (refusal.sql_state() == "22023") return aborted;  // "in the future"
    throw;
  }
}

/// Returns whether it has asked a backend to end.
bool terminate_holder(Session& session, std::int64_t xid) {
  try {
    return !query_and_undo(session, fmt::format("SELECT pg_catalog.pg_terminate_backend(pid) "
                                                "FROM pg_catalog.pg_stat_activity WHERE backend_xid::text = '{}' "
                                                "AND usename = session_user AND pid <> pg_catalog.pg_backend_pid()",
                                                static_cast<std::uint32_t>(xid)))
                .empty();
  } catch (const Refusal&) {
    return false;
  }
}

}  // namespace

std::optional<std::string> durable_transaction_id(Session& session, SideConnection& side) {
  try {
    const std::optional<Transaction> secured = secure_by_later_commit(session, side);
    return (secured ? *secured : secure_by_waiting(session)).id();
  } catch (const Refusal&) {
    return std::nullopt;
  }
}

TransactionStatus status_of_transaction(Session& session, std::string_view id) {
  using enum TransactionStatus;
  const std::size_t first_slash = id.find('/');
  const std::size_t last_slash = id.rfind('/');
  const std::optional<std::int64_t> xid = parse_integer(id.substr(last_slash + 1));
  if (first_slash == last_slash || !xid) return unknown;
  const std::string_view its_timeline = id.substr(first_slash + 1, last_slash - first_slash - 1);

  try {
    const std::vector<std::string> server =
        query_and_undo(session, fmt::format("SELECT {}, CASE WHEN NOT pg_catalog.pg_is_in_recovery() THEN {} END",
                                            system_identifier, timeline))
            .at(0);
    if (server.at(0) != id.substr(0, first_slash)) return unknown;
    if (server.at(1).empty()) {
      session.close();  // a new connection may find the primary
      throw TransientFailure("the server is a standby, which cannot tell whether the last transaction has committed");
    }

    TransactionStatus status = ask_status(session, *xid);
    if (server.at(1) != its_timeline) {
      // Ours did not live through the change, and a commit may be that of another transaction with the same number.
      return status == aborted || status == in_progress ? aborted : unknown;
    }
    if (status == in_progress && terminate_holder(session, *xid)) {
      becomes_true(max_termination_wait, [&] {
        status = ask_status(session, *xid);
        return status != in_progress;
      });
    }
    return status;
  } catch (const Refusal&) {
    return unknown;
  }
}

}  // namespace sluice::sql_module::postgresql
