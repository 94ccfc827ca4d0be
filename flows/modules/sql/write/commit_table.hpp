#pragma once

// The table in which a task marks each transaction, on a database that cannot tell whether one has committed.
//
// It has one row for each task. A transaction sets that row to a random id as its last statement. So it has committed
// if the row has that id, and it may still commit for as long as it holds the row's lock.

#include <optional>
#include <string>
#include <string_view>

#include <sluice/flows/modules/sql/client/connection.hpp>

namespace sluice::sql_module {

inline constexpr std::string_view default_commit_table = "sluice_commits";

/// One task's row, on one connection. The arguments must outlive it. Any call may throw Refusal.
class CommitTable {
 public:
  /// `name` is as the user wrote it.
  CommitTable(Connection& connection, std::string_view name, std::string_view task_id);

  /// The statement that makes the table.
  std::string definition() const;

  /// Makes the table and the row if they are missing, and checks that a mark can be written. Throws Error if not.
  /// Call it outside a transaction: DDL would end one, and tasks that insert their rows in one can deadlock.
  void set_up();

  /// Whether the table and the row are still there. Call it outside a transaction.
  bool has_row();

  /// Within a transaction. Throws Error if the row is gone.
  void mark(std::string_view batch_id);

  /// The last committed mark, once any transaction that has set another has ended. Nothing if the row is gone. Call it
  /// outside a transaction.
  std::optional<std::string> settled_mark();

 private:
  std::optional<std::string> read_mark();
  void lock_row();

  Connection& connection_;
  std::string_view name_;
  std::string sql_name_;
  Parameter task_;
};

}  // namespace sluice::sql_module
