#pragma once

// One connection to a database, as the processors see it. Each driver implements these interfaces, and throws what
// errors.hpp lists. Nothing here is thread-safe, and a connection serves one Result or RowWriter at a time, which must
// not outlive it.
//
// Values are those of records, in both directions:
//
//   column                    read as                               written from
//   boolean                   boolean                               a boolean, or what the database takes for one
//   integer, decimal, float   number, with all its digits           a number or its text, with all its digits
//   binary                    bytes                                 bytes, or a string's bytes
//   date, time, timestamp     that kind, with its fraction          that kind, or text for the database to parse
//   array                     array                                 an array, or the database's text for one
//   all others                string                                any value, as its text; a container as JSON
//
// What has no such value is read as a string: `NaN`, `infinity`, a date of zeros, or text in one of SQLite's number
// columns. So is a date, time or timestamp that SQLite has stored as text, which keeps its spelling. A timestamp column
// without a zone is in the host's zone, as with JDBC.

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/modules/sql/client/errors.hpp>
#include <sluice/flows/modules/sql/client/metadata.hpp>
#include <sluice/flows/sdk/record_values.hpp>

namespace sluice::sql_module {

/// What ends a call early. The driver then cancels the statement on the server too.
struct CallLimits {
  std::stop_token stop;
  /// For each call. With zero, a call may take as long as the server shows that it is alive.
  Duration timeout{};
};

/// The value of one `?`.
struct Parameter {
  records::Value value;
  SqlType type = SqlType::other;  ///< with `other`, the database takes the type from the statement where it can
};

/// What one statement gives. Its rows stream, so it holds few at a time. Destroying it drops the rest.
class Result {
 public:
  virtual ~Result() = default;

  /// Empty if the statement gives no rows.
  virtual const std::vector<Column>& columns() const = 0;

  /// Sets `row` to one value for each column, or returns false at the end. The values point into the result or into
  /// `arena`, and are valid until the next call.
  virtual bool next(std::span<records::Value> row, records::Arena& arena) = 0;

  /// Drops the rest of these rows, and moves on to what the next statement of the text or of a procedure gave. Returns
  /// false if there is none. Only then have all statements certainly run.
  virtual bool next_result() = 0;

  /// For a statement that gives no rows: how many it has changed.
  virtual std::uint64_t changed_rows() const = 0;
};

/// Runs one statement for many rows of values, in as few round trips as the driver can, and in bounded memory. It is
/// used within a transaction. A refusal may come from a later call than the one that added the row, and the transaction
/// must then be rolled back, as it must if the writer is destroyed with rows that are not flushed.
class RowWriter {
 public:
  virtual ~RowWriter() = default;

  /// Takes one value for each column, and copies what it keeps.
  virtual void add(std::span<const records::Value> row) = 0;

  /// Returns once the database has taken all rows so far. Until the next add(), the connection may do other work.
  virtual void flush() = 0;
};

enum class TransactionStatus : std::uint8_t { committed, aborted, in_progress, unknown };

/// Outside begin() and commit(), each statement commits by itself.
class Connection {
 public:
  virtual ~Connection() = default;

  virtual Product product() const = 0;

  /// The name in the database's quotes, so that any text stays one name.
  virtual std::string quote_name(std::string_view name) const = 0;

  /// For all later calls, those of a Result or RowWriter too.
  void set_limits(CallLimits limits) { limits_ = std::move(limits); }
  const CallLimits& limits() const { return limits_; }

  /// `sql` has a `?` for each parameter, as in JDBC. Without parameters it may hold several statements, where the
  /// database's JDBC driver allows that.
  virtual std::unique_ptr<Result> execute(std::string_view sql, std::span<const Parameter> parameters) = 0;

  /// The same, dropping any rows. Returns how many the statements have changed.
  std::uint64_t run(std::string_view sql, std::span<const Parameter> parameters = {});

  /// The same for an INSERT. Returns the key that the database has made for the first row, if it has.
  virtual std::optional<std::string> run_for_key(std::string_view sql, std::span<const Parameter> parameters) = 0;

  /// For a statement with one `?` for each of `columns`, of which only the types are used. The effect is that of
  /// running it for each row in turn.
  virtual std::unique_ptr<RowWriter> repeat(std::string_view sql, std::span<const Column> columns) = 0;

  /// The fastest way to have the effect of an INSERT for each row. `table` and each of `names` are SQL, quoted as need
  /// be.
  virtual std::unique_ptr<RowWriter> insert(std::string_view table, std::span<const std::string> names,
                                            std::span<const Column> columns) = 0;

  virtual void begin() = 0;
  /// Throws Refusal only if the transaction has certainly not committed.
  virtual void commit() = 0;
  /// Never throws, and does not wait long, even after a stop. If it fails, the connection is broken.
  virtual void rollback() noexcept = 0;
  virtual bool is_in_transaction() const = 0;

  /// An id by which transaction_status() can later tell, on any connection, what became of the open transaction.
  /// Nothing if the database has no such ids.
  virtual std::optional<std::string> transaction_id() { return std::nullopt; }
  virtual TransactionStatus transaction_status(std::string_view /*id*/) { return TransactionStatus::unknown; }

  /// The table or view with just that name or else, if there is one, with the name that it would be without quotes.
  virtual std::optional<TableDescription> describe_table(const TableName& table) = 0;
  virtual std::vector<ListedTable> list_tables(const TableFilter& filter) = 0;

  /// Whether it is known to be of no further use. It does not wait for the server, but notices one that has closed it.
  virtual bool is_broken() = 0;

 private:
  CallLimits limits_;
};

}  // namespace sluice::sql_module
