// The virtual tables through which SQLite reads scans, and the elements of an array.

#include <sqlite3.h>

#include <sluice/flows/modules/query/sql/database.hpp>

namespace sluice::query_module::sql {
namespace {

/// Starting a pass costs about as much as this many steps.
constexpr std::uint64_t pass_steps = 20;

/// What the planner is told.
constexpr int assumed_rows = 1'000'000;
constexpr int assumed_matches = 1;

/// Has the planner pass the value that the column must equal to the cursor. Returns false if it knows none.
bool bind_column(sqlite3_index_info& plan, int column) {
  plan.estimatedRows = assumed_rows;
  plan.estimatedCost = assumed_rows;
  for (int index = 0; index < plan.nConstraint; ++index) {
    const auto& constraint = plan.aConstraint[index];
    if (constraint.iColumn != column || constraint.op != SQLITE_INDEX_CONSTRAINT_EQ || constraint.usable == 0) continue;
    plan.aConstraintUsage[index] = {.argvIndex = 1, .omit = 1};
    plan.estimatedRows = assumed_matches;
    plan.estimatedCost = assumed_matches;
    return true;
  }
  return false;
}

class ScanCursor : public sqlite3_vtab_cursor {
 public:
  using Owner = Database::ScanTable;

  static Database& database_of(Owner& table) { return *table.database; }

  static std::string columns(const Owner& table) {
    std::string list = "c0";
    for (std::size_t index = 1; index < table.columns; ++index) list += fmt::format(", c{}", index);
    return table.has_key ? list + ", k" : list;
  }

  static int choose(Owner& table, sqlite3_index_info& plan) {
    table.used_columns |= plan.colUsed;
    bind_column(plan, static_cast<int>(table.columns));
    return SQLITE_OK;
  }

  explicit ScanCursor(Owner& table)
      : sqlite3_vtab_cursor{},
        key_column_(table.has_key ? static_cast<int>(table.columns) : -1),
        run_(table.database->run()),
        scan_(run_.scans[table.scan]),
        rows_(scan_) {}

  void start(sqlite3_value* key) {
    run_.budget.spend(pass_steps);
    if (key == nullptr) {
      rows_.rewind();
    } else {
      rows_.look_up(static_cast<std::uint32_t>(sqlite3_value_int64(key)));
    }
    note_record();
  }

  void advance() {
    rows_.advance();
    note_record();
  }

  bool has_row() const { return rows_.has_row(); }
  std::uint64_t row_id() const { return rows_.header().number; }

  void give(sqlite3_context* context, int column) {
    if (column != key_column_) return set_result(context, rows_.cell(column));
    if (rows_.header().hash != 0) sqlite3_result_int64(context, rows_.header().hash);
  }

 private:
  void note_record() {
    run_.last_scan = &scan_;
    run_.last_record = has_row() ? row_id() : 0;
  }

  int key_column_;
  Database::Run& run_;
  Scan& scan_;
  Scan::Cursor rows_;
};

/// A row for each element of an array, or each entry of a map: its value, its position from 1, and its key.
class UnnestCursor : public sqlite3_vtab_cursor {
 public:
  using Owner = Database;

  static Database& database_of(Owner& database) { return database; }
  static std::string columns(const Owner& /*database*/) { return "container HIDDEN, value, position, key"; }
  static int choose(Owner& /*database*/, sqlite3_index_info& plan) {
    return bind_column(plan, 0) ? SQLITE_OK : SQLITE_CONSTRAINT;
  }

  explicit UnnestCursor(Database& database) : sqlite3_vtab_cursor{}, database_(database) {}

  void start(sqlite3_value* container) {
    arena_.clear();
    container_ = from_cell(arena_.keep(cell_of(container)), arena_);
    if (!container_.is_null() && !container_.is_container()) refuse(container_, "an array or a map");
    at_ = 0;
  }

  void advance() { ++at_; }
  bool has_row() const { return at_ < container_.elements().size() + container_.members().size(); }
  std::uint64_t row_id() const { return at_; }

  void give(sqlite3_context* context, int column) {
    const records::Member item = container_.kind() == records::Kind::array
                                     ? records::Member{{}, container_.elements()[at_]}
                                     : container_.members()[at_];
    if (column == 1) database_.set_result(context, item.value);
    if (column == 2) database_.set_result(context, records::Value::number(std::to_string(at_ + 1)));
    if (column == 3) database_.set_result(context, records::Value::string(item.name));
  }

 private:
  Database& database_;
  records::Arena arena_;
  records::Value container_;
  std::size_t at_ = 0;
};

/// SQLite's callbacks for one of the classes above.
template <class Cursor>
struct Module {
  using Owner = typename Cursor::Owner;

  struct Table : sqlite3_vtab {
    explicit Table(Owner& given) : sqlite3_vtab{}, owner(given) {}
    Owner& owner;
  };

  static Owner& owner_of(sqlite3_vtab* table) { return static_cast<Table*>(table)->owner; }
  static Cursor& own(sqlite3_vtab_cursor* cursor) { return *static_cast<Cursor*>(cursor); }

  template <class Call>
  static int guard(sqlite3_vtab* table, Call call) {
    return Cursor::database_of(owner_of(table)).guard(call);
  }

  static int connect(sqlite3* handle, void* data, int /*count*/, const char* const* /*arguments*/, sqlite3_vtab** table,
                     char** /*error*/) {
    Owner& owner = *static_cast<Owner*>(data);
    Database& database = Cursor::database_of(owner);
    return database.guard([&] {
      database.check(sqlite3_declare_vtab(handle, fmt::format("CREATE TABLE x({})", Cursor::columns(owner)).c_str()));
      *table = std::make_unique<Table>(owner).release();
    });
  }

  template <class Own, class Base>
  static int destroy(Base* base) {
    std::default_delete<Own>()(static_cast<Own*>(base));
    return SQLITE_OK;
  }

  static sqlite3_module callbacks() {
    sqlite3_module module{};
    module.xConnect = connect;
    module.xBestIndex = [](sqlite3_vtab* table, sqlite3_index_info* plan) {
      return Cursor::choose(owner_of(table), *plan);
    };
    module.xDisconnect = destroy<Table>;
    module.xOpen = [](sqlite3_vtab* table, sqlite3_vtab_cursor** cursor) {
      return guard(table, [&] { *cursor = std::make_unique<Cursor>(owner_of(table)).release(); });
    };
    module.xClose = destroy<Cursor>;
    module.xFilter = [](sqlite3_vtab_cursor* cursor, int /*plan*/, const char* /*plan_text*/, int count,
                        sqlite3_value** arguments) {
      return guard(cursor->pVtab, [&] { own(cursor).start(count > 0 ? *arguments : nullptr); });
    };
    module.xNext = [](sqlite3_vtab_cursor* cursor) { return guard(cursor->pVtab, [&] { own(cursor).advance(); }); };
    module.xEof = [](sqlite3_vtab_cursor* cursor) { return own(cursor).has_row() ? 0 : 1; };
    module.xColumn = [](sqlite3_vtab_cursor* cursor, sqlite3_context* context, int column) {
      return guard(cursor->pVtab, [&] { own(cursor).give(context, column); });
    };
    module.xRowid = [](sqlite3_vtab_cursor* cursor, sqlite3_int64* row) {
      *row = static_cast<sqlite3_int64>(own(cursor).row_id());
      return SQLITE_OK;
    };
    return module;
  }

  static std::string add(std::string name, Owner& owner) {
    static const sqlite3_module module = callbacks();
    Database& database = Cursor::database_of(owner);
    database.check(sqlite3_create_module(database.handle(), name.c_str(), &module, &owner));
    return name;
  }
};

}  // namespace

std::string add_scan_table(Database::ScanTable& table) {
  return Module<ScanCursor>::add(fmt::format("scan{}", table.scan), table);
}

std::string add_unnest_table(Database& database) { return Module<UnnestCursor>::add("unnest", database); }

}  // namespace sluice::query_module::sql
