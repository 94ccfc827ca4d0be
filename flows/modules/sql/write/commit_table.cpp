#include <array>

#include <sluice/flows/modules/sql/statement/table_reference.hpp>
#include <sluice/flows/modules/sql/write/commit_table.hpp>

namespace sluice::sql_module {

using records::Value;

CommitTable::CommitTable(Connection& connection, std::string_view name, std::string_view task_id)
    : connection_(connection),
      name_(name),
      sql_name_(TableReference::parse({}, {}, name).sql(connection)),
      task_{Value::string(task_id), SqlType::varchar} {}

std::string CommitTable::definition() const {
  const Product product = connection_.product();
  // On these two, TIMESTAMP is something else.
  const bool has_datetime = product == Product::mysql || product == Product::sql_server;
  return fmt::format(
      "CREATE TABLE {} (task_id VARCHAR(36) NOT NULL PRIMARY KEY, batch_id VARCHAR(36) NOT NULL, written_at {}){}",
      sql_name_, has_datetime ? "DATETIME" : "TIMESTAMP", product == Product::mysql ? " ENGINE=InnoDB" : "");
}

void CommitTable::set_up() {
  const TableReference reference = TableReference::parse({}, {}, name_);
  std::optional<TableDescription> table = reference.find(connection_);
  if (!table) {
    try {
      connection_.run(definition());
    } catch (const Refusal&) {
      // Another task may have been faster.
      table = reference.find(connection_);
      if (!table) throw;
    }
  }
  if (table && !table->is_transactional) throw Error("a rollback does not undo writes to it");
  if (!read_mark()) {
    connection_.run(
        fmt::format("INSERT INTO {} (task_id, batch_id, written_at) VALUES (?, '-', CURRENT_TIMESTAMP)", sql_name_),
        {&task_, 1});
  }
  lock_row();  // which needs the privilege to update
}

bool CommitTable::has_row() {
  try {
    return read_mark().has_value();
  } catch (const Refusal&) {
    return false;
  }
}

void CommitTable::mark(std::string_view batch_id) {
  const std::array parameters{Parameter{Value::string(batch_id), SqlType::varchar}, task_};
  const std::string sql =
      fmt::format("UPDATE {} SET batch_id = ?, written_at = CURRENT_TIMESTAMP WHERE task_id = ?", sql_name_);
  // A server may be set not to count rows.
  if (connection_.run(sql, parameters) == 0 && read_mark() != batch_id) throw Error("the task's row is gone");
}

std::optional<std::string> CommitTable::settled_mark() {
  connection_.begin();
  lock_row();
  std::optional<std::string> mark = read_mark();
  connection_.rollback();
  return mark;
}

std::optional<std::string> CommitTable::read_mark() {
  const std::unique_ptr<Result> result =
      connection_.execute(fmt::format("SELECT batch_id FROM {} WHERE task_id = ?", sql_name_), {&task_, 1});
  records::Arena arena;
  Value value;
  std::optional<std::string> mark;
  while (result->next({&value, 1}, arena)) mark = value.text();
  return mark;
}

// Unlike SELECT FOR UPDATE, every database has this.
void CommitTable::lock_row() {
  connection_.run(fmt::format("UPDATE {} SET batch_id = batch_id WHERE task_id = ?", sql_name_), {&task_, 1});
}

}  // namespace sluice::sql_module
