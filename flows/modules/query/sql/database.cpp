#include <algorithm>
#include <cstring>

#include <sqlite3.h>

#include <sluice/flows/modules/query/sql/cells.hpp>
#include <sluice/flows/modules/query/sql/database.hpp>
#include <sluice/flows/sdk/errors.hpp>

namespace sluice::query_module::sql {
namespace {

constexpr int steps_between_checks = 1000;
constexpr int function_flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC;

/// An automatic index has a filter that, in some releases, ignores the collation.
constexpr auto settings = "PRAGMA case_sensitive_like = ON; PRAGMA automatic_index = OFF; PRAGMA temp_store = FILE";

struct Total {
  Number sum;
  std::int64_t count = 0;
};

/// An aggregate's memory starts as zeros, and is not aligned for a Total.
Total add_to_total(sqlite3_context* context, const Operands& in, std::int64_t sign) {
  void* const state = sqlite3_aggregate_context(context, sizeof(Total));
  if (state == nullptr) throw std::bad_alloc();
  Total total;
  std::memcpy(static_cast<void*>(&total), state, sizeof total);
  if (in.values.empty() || in[0].is_null()) return total;
  total = {total.sum + Number::parse(in[0].text()) * Number(sign), total.count + sign};
  std::memcpy(state, &total, sizeof total);
  return total;
}

sqlite3_value** only_value(sqlite3_context* context) {
  return static_cast<sqlite3_value**>(sqlite3_aggregate_context(context, sizeof(void*)));
}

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

Database::Database(const records::ValueFormats& formats, std::uint64_t content_bytes)
    : formats_(formats), allowed_(free_steps + steps_for_each_byte * content_bytes) {
  sqlite3* opened = nullptr;
  const int code = sqlite3_open_v2(":memory:", &opened, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
  handle_.reset(opened);
  check(code);
  sqlite3_limit(opened, SQLITE_LIMIT_ATTACHED, 0);
  sqlite3_limit(opened, SQLITE_LIMIT_LENGTH, static_cast<int>(records::max_record_size.bytes));
  check(sqlite3_exec(opened, settings, nullptr, nullptr, nullptr));
  check(sqlite3_create_collation(opened, "by_value", SQLITE_UTF8, nullptr, collate));
  add_functions();
  add_aggregates();
}

template <class Compute>
void Database::answer(sqlite3_context* context, int count, sqlite3_value** cells, Compute compute) {
  Database& self = *static_cast<Binding*>(sqlite3_user_data(context))->database;
  const int code = self.guard([&] {
    self.arena_.clear();
    self.operands_.clear();
    for (sqlite3_value* cell : std::span(cells, count)) self.operands_.push_back(from_cell(cell, self.arena_));
    const std::optional<records::Value> result = compute(Operands{self.operands_, self.arena_, self.formats_});
    if (!result) return;
    self.spent_ += result->text().size();
    set_result(context, *result, self.buffer_);
  });
  if (code != SQLITE_OK) sqlite3_result_error_code(context, code);
}

void Database::add_functions() {
  const auto apply = [](sqlite3_context* context, int count, sqlite3_value** cells) {
    const Operation& operation = *static_cast<Binding*>(sqlite3_user_data(context))->operation;
    answer(context, count, cells, [&](const Operands& in) {
      return operation.takes_null || std::ranges::none_of(in.values, &records::Value::is_null) ? operation.apply(in)
                                                                                               : records::Value();
    });
  };
  bindings_.reserve(operations().size());
  for (const Operation& operation : operations()) {
    check(sqlite3_create_function(handle(), fmt::format("s_{}", operation.name).c_str(), -1, function_flags,
                                  &bindings_.emplace_back(Binding{this, &operation}), apply, nullptr, nullptr));
  }
  // What SQLite has counted is an integer, which would pass for a boolean.
  const auto count = [](sqlite3_context* context, int /*count*/, sqlite3_value** cells) {
    answer(context, 1, cells, [&](const Operands& in) {
      return in[0].is_null() ? records::Value() : in.arena.integer(sqlite3_value_int64(*cells));
    });
  };
  check(sqlite3_create_function(handle(), "s_count", 1, function_flags, &own_, count, nullptr, nullptr));
}

void Database::add_aggregates() {
  static constexpr auto change = [](sqlite3_context* context, sqlite3_value** cells, std::int64_t sign) {
    answer(context, 1, cells, [&](const Operands& in) {
      add_to_total(context, in, sign);
      return std::optional<records::Value>();
    });
  };
  const auto add = [](sqlite3_context* context, int /*count*/, sqlite3_value** cells) { change(context, cells, 1); };
  const auto drop = [](sqlite3_context* context, int /*count*/, sqlite3_value** cells) { change(context, cells, -1); };
  const auto sum = [](sqlite3_context* context) {
    answer(context, 0, nullptr, [&](const Operands& in) {
      const Total total = add_to_total(context, in, 0);
      return total.count > 0 ? total.sum.value(in.arena) : records::Value();
    });
  };
  check(sqlite3_create_window_function(handle(), "s_sum", 1, function_flags, &own_, add, sum, sum, drop, nullptr));

  const auto keep = [](sqlite3_context* context, int /*count*/, sqlite3_value** cells) {
    answer(context, 0, nullptr, [&](const Operands& /*in*/) {
      sqlite3_value** const kept = only_value(context);
      if (kept != nullptr && *kept != nullptr) throw Error("a query that stands for one value gave more than one row");
      if (kept != nullptr) *kept = sqlite3_value_dup(*cells);
      if (kept == nullptr || *kept == nullptr) throw std::bad_alloc();
      return std::optional<records::Value>();
    });
  };
  const auto only = [](sqlite3_context* context) {
    sqlite3_value** const kept = only_value(context);
    if (kept == nullptr || *kept == nullptr) return;
    sqlite3_result_value(context, *kept);
    sqlite3_value_free(*kept);
  };
  check(sqlite3_create_function(handle(), "s_only", 1, function_flags, &own_, nullptr, keep, only));
}

sqlite3_stmt* Database::prepare(const std::string& sql, const std::vector<std::string>& parameters) {
  check(sqlite3_set_authorizer(handle(), authorize, nullptr));
  sqlite3_stmt* statement = nullptr;
  check(sqlite3_prepare_v2(handle(), sql.c_str(), -1, &statement, nullptr));
  statement_.reset(statement);
  for (int index = 0; index < sqlite3_bind_parameter_count(statement); ++index) {
    const std::string& cell = parameters[index];
    check(sqlite3_bind_text64(statement, index + 1, cell.data(), cell.size(), SQLITE_TRANSIENT, SQLITE_UTF8));
  }
  const auto enforce_limits = [](void* data) {
    Database& self = *static_cast<Database*>(data);
    return self.guard([&] { self.spend(steps_between_checks); });
  };
  sqlite3_progress_handler(handle(), steps_between_checks, enforce_limits, this);
  return statement;
}

bool Database::step(const std::stop_token& stop) {
  stop_ = &stop;
  const int code = sqlite3_step(statement_.get());
  stop_ = nullptr;
  if (code != SQLITE_ROW && code != SQLITE_DONE) check(code);
  return code == SQLITE_ROW;
}

void Database::spend(std::uint64_t steps) {
  spent_ += steps;
  if (stop_ != nullptr && stop_->stop_requested()) throw Stopped();
  if (spent_ <= allowed_) return;
  throw Error("it takes more than {} steps and {} for each byte of content; does it join the records with themselves?",
              free_steps, steps_for_each_byte);
}

void Database::check(int code) {
  if (code == SQLITE_OK) return;
  if (failure_) std::rethrow_exception(failure_);
  if (code == SQLITE_FULL || code == SQLITE_IOERR || code == SQLITE_CANTOPEN || code == SQLITE_NOMEM) {
    throw Outage("a query has no room to work in: {}; SQLITE_TMPDIR names the directory", sqlite3_errstr(code));
  }
  throw Error(sqlite3_errmsg(handle()));
}

}  // namespace sluice::query_module::sql
