#include <algorithm>

#include <sqlite3.h>

#include <sluice/flows/modules/query/sql/cells.hpp>
#include <sluice/flows/modules/query/sql/database.hpp>
#include <sluice/flows/sdk/errors.hpp>

namespace sluice::query_module::sql {
namespace {

constexpr int steps_between_checks = 1000;

/// An automatic index has a filter that, in some releases, ignores the collation. That does no harm, because only the
/// integers of equality_hash() are compared with `=`.
constexpr auto settings = "PRAGMA automatic_index = ON; PRAGMA temp_store = FILE";

thread_local Database* stepping_database = nullptr;

int authorize(void* /*data*/, int action, const char* /*table*/, const char* function, const char* /*database*/,
              const char* /*trigger*/) {
  const bool is_safe_call = action == SQLITE_FUNCTION && std::string_view(function) != "load_extension";
  return action == SQLITE_SELECT || action == SQLITE_READ || is_safe_call ? SQLITE_OK : SQLITE_DENY;
}

int collate(void* /*data*/, int size, const void* one, int other_size, const void* other) {
  return compare_cells({static_cast<const char*>(one), static_cast<std::size_t>(size)},
                       {static_cast<const char*>(other), static_cast<std::size_t>(other_size)});
}

}  // namespace

void Database::Closer::operator()(sqlite3* handle) const { sqlite3_close_v2(handle); }
void Database::Closer::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

Database::Database(const Translation& translation) : sql_(translation.sql) {
  sqlite3* opened = nullptr;
  const int code =
      sqlite3_open_v2(":memory:", &opened, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, spill_file_system());
  handle_.reset(opened);
  check(code);
  sqlite3_limit(opened, SQLITE_LIMIT_ATTACHED, 0);
  sqlite3_limit(opened, SQLITE_LIMIT_WORKER_THREADS, 0);
  sqlite3_limit(opened, SQLITE_LIMIT_LENGTH, static_cast<int>(records::max_record_size.bytes));
  check(sqlite3_create_collation(opened, "by_value", SQLITE_UTF8, nullptr, collate));
  add_functions(*this);

  // This connects the tables, which the authorizer would not allow.
  std::string setup = fmt::format("{}; SELECT 0 FROM {}(0) LIMIT 0", settings, add_unnest_table(*this));
  for (const ScanPlan& scan : translation.scans) {
    ScanTable& table =
        tables_.emplace_back(ScanTable{this, tables_.size(), scan.columns.size(), !scan.join_keys.empty()});
    setup += fmt::format("; SELECT 0 FROM {} LIMIT 0", add_scan_table(table));
  }
  check(sqlite3_exec(opened, setup.c_str(), nullptr, nullptr, nullptr));

  check(sqlite3_set_authorizer(opened, authorize, nullptr));
  sqlite3_stmt* statement = nullptr;
  check(sqlite3_prepare_v3(opened, sql_.c_str(), -1, SQLITE_PREPARE_PERSISTENT, &statement, nullptr));
  statement_.reset(statement);
  const auto enforce_limits = [](void* data) {
    Database& self = *static_cast<Database*>(data);
    return self.guard([&] { self.run().budget.spend(steps_between_checks); });
  };
  sqlite3_progress_handler(opened, steps_between_checks, enforce_limits, this);
}

bool Database::fits(const Translation& translation) const {
  const auto width = [](const ScanPlan& scan) { return scan.columns.size(); };
  return sql_ == translation.sql && std::ranges::equal(tables_, translation.scans, {}, &ScanTable::columns, width);
}

void Database::start(Run& run, const std::vector<std::string>& parameters) {
  run_ = &run;
  for (int index = 0; index < sqlite3_bind_parameter_count(statement_.get()); ++index) {
    const std::string& cell = parameters[index];
    check(sqlite3_bind_text64(statement_.get(), index + 1, cell.data(), cell.size(), SQLITE_STATIC, SQLITE_UTF8));
  }
}

bool Database::step(RowBlock& rows) {
  stepping_database = this;
  const int code = sqlite3_step(statement_.get());
  stepping_database = nullptr;
  if (code == SQLITE_DONE) return false;
  if (code != SQLITE_ROW) check(code);
  for (int index = 0, count = sqlite3_column_count(statement_.get()); index < count; ++index) {
    rows.add_cell(cell_of(sqlite3_column_value(statement_.get(), index)));
  }
  const std::size_t bytes = rows.open_cells().size();
  rows.end_row(0, 0);
  run_->budget.spend(bytes);
  return true;
}

void Database::reset() noexcept {
  sqlite3_reset(statement_.get());
  sqlite3_clear_bindings(statement_.get());
  failure_ = nullptr;
  run_ = nullptr;
  arena_.clear();
  buffer_ = std::string();
}

Database* Database::stepping() { return stepping_database; }

Database& Database::of(sqlite3_context* context) {
  return *static_cast<Binding*>(sqlite3_user_data(context))->database;
}

Operands Database::operands(int count, sqlite3_value** values) {
  arena_.clear();
  operands_.clear();
  for (sqlite3_value* value : std::span(values, count)) operands_.push_back(from_cell(cell_of(value), arena_));
  return {operands_, arena_, run_->formats};
}

void Database::set_result(sqlite3_context* context, const records::Value& value) {
  const std::string_view cell = to_cell(value, buffer_);
  sql::set_result(context, cell);
  run_->budget.spend(value.kind() == records::Kind::boolean ? 0 : cell.size());
}

void Database::check(int code) {
  if (code == SQLITE_OK) return;
  if (failure_) std::rethrow_exception(failure_);
  if (code == SQLITE_NOMEM) throw Outage("a query has no memory to work in");
  throw Error(sqlite3_errmsg(handle()));
}

}  // namespace sluice::query_module::sql
