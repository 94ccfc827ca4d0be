// The functions and aggregates that a translated query calls in SQLite.

#include <algorithm>
#include <set>

#include <sqlite3.h>

#include <sluice/flows/modules/query/sql/database.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::query_module::sql {
namespace {

constexpr int function_flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC;
constexpr ByteSize max_collected = mebibytes(32);

template <class Call>
void answer(sqlite3_context* context, Call call) {
  Database& database = Database::of(context);
  const int code = database.guard([&] { call(database); });
  if (code != SQLITE_OK) sqlite3_result_error_code(context, code);
}

void apply(sqlite3_context* context, int count, sqlite3_value** values) {
  const Operation& operation = *static_cast<Database::Binding*>(sqlite3_user_data(context))->operation;
  answer(context,
         [&](Database& database) { database.set_result(context, operation(database.operands(count, values))); });
}

void hash(sqlite3_context* context, int count, sqlite3_value** values) {
  answer(context, [&](Database& database) {
    const std::uint32_t hash = equality_hash(database.operands(count, values).values);
    if (hash != 0) sqlite3_result_int64(context, hash);
  });
}

/// For what SQLite has computed itself, such as a count, which would pass for a boolean.
void from_native(sqlite3_context* context, int /*count*/, sqlite3_value** values) {
  answer(context, [&](Database& database) {
    records::Arena& arena = database.operands(0, nullptr).arena;
    const int type = sqlite3_value_type(*values);
    if (type == SQLITE_INTEGER) database.set_result(context, arena.integer(sqlite3_value_int64(*values)));
    if (type == SQLITE_FLOAT) database.set_result(context, arena.real(sqlite3_value_double(*values)));
  });
}

/// For the order of a RANGE frame, to which SQLite adds the frame's offsets. A temporal value is in milliseconds.
void to_native(sqlite3_context* context, int /*count*/, sqlite3_value** values) {
  answer(context, [&](Database& database) {
    const Operands in = database.operands(1, values);
    if (in[0].is_null()) return;
    const std::optional<std::int64_t> whole =
        in[0].is_temporal() ? clock_of(in[0]).millis() : parse_integer(in[0].text());
    if (whole) return sqlite3_result_int64(context, *whole);
    sqlite3_result_double(context, in.number(0).real());
  });
}

struct Sum {
  void add(std::span<sqlite3_value*> values, Database& database) { change(values, database, 1); }
  void drop(std::span<sqlite3_value*> values, Database& database) { change(values, database, -1); }
  records::Value result(records::Arena& arena) const { return count > 0 ? sum.value(arena) : records::Value(); }

  void change(std::span<sqlite3_value*> values, Database& database, std::int64_t sign) {
    const Operands in = database.operands(1, values.data());
    if (in[0].is_null()) return;
    sum = sum + (sign > 0 ? in.number(0) : -in.number(0));
    count += sign;
  }

  Number sum;
  std::int64_t count = 0;
};

/// The value of a query that stands for one.
struct Only {
  void add(std::span<sqlite3_value*> values, Database& /*database*/) {
    if (cell) throw Error("a query that stands for one value gave more than one row");
    cell = cell_of(values.front());
  }
  void drop(std::span<sqlite3_value*> /*values*/, Database& /*database*/) { cell.reset(); }
  records::Value result(records::Arena& arena) const { return cell ? from_cell(*cell, arena) : records::Value(); }

  std::optional<std::string> cell;
};

/// Makes an array of the values that are not null, or gives null if there are none. The arguments are the options, the
/// value, and the keys to sort by. With no such key, any order is by the value. The options are `d` for distinct values
/// or `a` for all, and then for each key `A` or `D` for its direction and `F` or `L` for where its nulls go.
struct Collect {
  void add(std::span<sqlite3_value*> values, Database& /*database*/) {
    if (cell_of(values[1]) == null_cell) return;
    if (options.empty()) options = cell_of(values[0]);
    has_keys = values.size() > 2;
    row.clear();
    for (sqlite3_value* value : values.subspan(1)) row.add_cell(cell_of(value));
    cells += row.open_cells();
    if (cells.size() - dropped > max_collected.bytes) {
      throw Error("the values that one group collects take more than {}", to_text(max_collected));
    }
  }

  void drop(std::span<sqlite3_value*> values, Database& /*database*/) {
    if (cell_of(values[1]) == null_cell) return;
    dropped = end_of_row(dropped);
    if (dropped > cells.size() / 2) cells.erase(0, std::exchange(dropped, 0));
  }

  records::Value result(records::Arena& arena) const {
    std::vector<std::uint32_t> starts;
    for (std::size_t at = dropped; at < cells.size(); at = end_of_row(at))
      starts.push_back(static_cast<std::uint32_t>(at));
    if (starts.empty()) return {};
    if (options.size() > 1)
      std::ranges::stable_sort(starts, [&](auto one, auto other) { return precedes(one, other); });
    if (options.front() == 'd') {
      const auto is_less = [](std::string_view one, std::string_view other) { return compare_cells(one, other) < 0; };
      std::set<std::string_view, decltype(is_less)> seen;
      std::erase_if(starts, [&](std::uint32_t at) { return !seen.insert(value_at(at)).second; });
    }
    const std::span<records::Value> elements = arena.make<records::Value>(starts.size());
    std::ranges::transform(starts, elements.begin(), [&](std::uint32_t at) { return from_cell(value_at(at), arena); });
    return records::Value::array(elements);
  }

  std::string_view from(std::size_t at) const { return std::string_view(cells).substr(at); }

  std::string_view value_at(std::size_t at) const {
    std::string_view rest = from(at);
    return take_cell(rest);
  }

  std::size_t end_of_row(std::size_t at) const {
    std::string_view rest = from(at);
    for (std::size_t count = 1 + (has_keys ? options.size() / 2 : 0); count > 0; --count) take_cell(rest);
    return cells.size() - rest.size();
  }

  bool precedes(std::size_t one_at, std::size_t other_at) const {
    std::string_view one = from(one_at);
    std::string_view other = from(other_at);
    if (has_keys) {
      take_cell(one);
      take_cell(other);
    }
    for (std::size_t option = 1; option < options.size(); option += 2) {
      const std::string_view a = take_cell(one);
      const std::string_view b = take_cell(other);
      if ((a == null_cell) != (b == null_cell)) return (a == null_cell) == (options[option + 1] == 'F');
      if (const int order = compare_cells(a, b); order != 0) return (order < 0) == (options[option] == 'A');
    }
    return false;
  }

  std::string options;
  bool has_keys = false;
  RowBlock row;
  std::string cells;
  std::size_t dropped = 0;  ///< the bytes of the rows that have left a window's frame
};

/// SQLite keeps a pointer to the State, which is null at first.
template <class State>
struct Aggregate {
  static State*& pointer(sqlite3_context* context) {
    void* const memory = sqlite3_aggregate_context(context, sizeof(void*));
    if (memory == nullptr) throw std::bad_alloc();
    return *static_cast<State**>(memory);
  }

  template <auto change>
  static void step(sqlite3_context* context, int count, sqlite3_value** values) {
    answer(context, [&](Database& database) {
      State*& state = pointer(context);
      if (state == nullptr) state = std::make_unique<State>().release();
      (state->*change)(std::span(values, count), database);
    });
  }

  template <bool is_last>
  static void give(sqlite3_context* context) {
    answer(context, [&](Database& database) {
      const State* const state = pointer(context);
      const std::unique_ptr<const State> owner(is_last ? state : nullptr);
      if (state != nullptr) database.set_result(context, state->result(database.operands(0, nullptr).arena));
    });
  }

  static void add_to(Database& database, const char* name) {
    database.check(sqlite3_create_window_function(database.handle(), name, -1, function_flags, database.binding(),
                                                  step<&State::add>, give<true>, give<false>, step<&State::drop>,
                                                  nullptr));
  }
};

}  // namespace

void add_functions(Database& database) {
  const auto add = [&](const std::string& name, auto* function, const Operation* operation = nullptr) {
    database.check(sqlite3_create_function(database.handle(), name.c_str(), -1, function_flags,
                                           database.binding(operation), function, nullptr, nullptr));
  };
  for (const Operation& operation : operations()) add(std::string("s_") + operation.name, apply, &operation);
  add("s_hash", hash);
  add("s_from_native", from_native);
  add("s_to_native", to_native);
  Aggregate<Sum>::add_to(database, "s_sum");
  Aggregate<Only>::add_to(database, "s_only");
  Aggregate<Collect>::add_to(database, "s_collect");
}

}  // namespace sluice::query_module::sql
