#include <algorithm>
#include <numeric>

#include <sqlite3.h>

#include <sluice/flows/modules/query/sql/cells.hpp>
#include <sluice/flows/modules/query/sql/query.hpp>
#include <sluice/flows/modules/query/sql/tokens.hpp>
#include <sluice/flows/sdk/errors.hpp>
#include <sluice/flows/sdk/records.hpp>

namespace sluice::query_module::sql {
namespace {

constexpr std::size_t max_columns = 2000;

/// Starting a scan costs about as much as this many steps.
constexpr std::uint64_t scan_steps = 200;

}  // namespace

struct Query::Cursor : sqlite3_vtab_cursor {
  explicit Cursor(Binding& owner) : sqlite3_vtab_cursor{}, query(*owner.query), table(*owner.source) {}

  static Cursor& of(sqlite3_vtab_cursor* cursor) { return *static_cast<Cursor*>(cursor); }

  int rewind() {
    const int code = query.database_.guard([&] {
      query.database_.spend(scan_steps);
      source = table.reopen();
      progress = 0;
    });
    return code == SQLITE_OK ? advance() : code;
  }

  int advance() {
    return query.database_.guard([&] {
      if (query.latest_ != source) query.latest_ = source;
      has_record = source->next(record);
      if (has_record) source->schema()->align(record.fields, values);
      const std::uint64_t before = std::exchange(progress, source->progress());
      query.database_.spend(progress - before);
    });
  }

  int give_column(sqlite3_context* context, std::size_t index) {
    return query.database_.guard([&] {
      if (index >= values.size() || values[index] == nullptr) return set_result(context, records::Value(), buffer);
      const records::Type& type = source->schema()->fields()[index].type;
      // The type implies the Avro tag, except for a choice or a temporal value. A cell without a tag is faster.
      const bool needs_tag = type.kind == records::TypeKind::choice || values[index]->is_temporal();
      const records::Value value = needs_tag ? *values[index] : values[index]->with_avro_tag(records::AvroTag::none);
      // In any format, text that spells a number is sorted among the numbers of its column.
      const bool is_among_numbers = value.compared_as() == records::Kind::string &&
                                    std::ranges::any_of(type.items, is_number) &&
                                    records::DecimalNumber::parse(value.text());
      set_result(context, is_among_numbers ? value.with_compared_as(records::Kind::number) : value, buffer);
    });
  }

  static bool is_number(const records::Type& type) { return records::kind_of(type.kind) == records::Kind::number; }

  Query& query;
  const records::RecordSource& table;
  std::shared_ptr<records::RecordSource> source;
  std::uint64_t progress = 0;
  records::Record record;
  bool has_record = false;
  std::vector<const records::Value*> values;
  std::string buffer;
};

struct Query::VirtualTable : sqlite3_vtab {
  explicit VirtualTable(Binding& owner) : sqlite3_vtab{}, binding(owner) {}

  static int connect(sqlite3* handle, void* data, int /*count*/, const char* const* /*arguments*/, sqlite3_vtab** table,
                     char** /*error*/) {
    Binding& binding = *static_cast<Binding*>(data);
    Query& owner = *binding.query;
    return owner.database_.guard([&] {
      std::string columns = "c0";
      for (std::size_t index = 1; index < binding.source->schema()->fields().size(); ++index) {
        columns += fmt::format(", c{}", index);
      }
      owner.database_.check(sqlite3_declare_vtab(handle, fmt::format("CREATE TABLE x({})", columns).c_str()));
      *table = std::make_unique<VirtualTable>(binding).release();
    });
  }

  static int open(sqlite3_vtab* table, sqlite3_vtab_cursor** cursor) {
    Binding& owner = static_cast<VirtualTable*>(table)->binding;
    return owner.query->database_.guard([&] { *cursor = std::make_unique<Cursor>(owner).release(); });
  }

  template <class Own, class Base>
  static int destroy(Base* base) {
    std::default_delete<Own>()(static_cast<Own*>(base));
    return SQLITE_OK;
  }

  static sqlite3_module module() {
    sqlite3_module module{};
    module.xConnect = connect;
    module.xBestIndex = [](sqlite3_vtab* /*table*/, sqlite3_index_info* /*plan*/) { return SQLITE_OK; };
    module.xDisconnect = destroy<VirtualTable>;
    module.xOpen = open;
    module.xClose = destroy<Cursor>;
    module.xFilter = [](sqlite3_vtab_cursor* cursor, int /*plan*/, const char* /*plan_text*/, int /*count*/,
                        sqlite3_value** /*arguments*/) { return Cursor::of(cursor).rewind(); };
    module.xNext = [](sqlite3_vtab_cursor* cursor) { return Cursor::of(cursor).advance(); };
    module.xEof = [](sqlite3_vtab_cursor* cursor) { return Cursor::of(cursor).has_record ? 0 : 1; };
    module.xColumn = [](sqlite3_vtab_cursor* cursor, sqlite3_context* context, int index) {
      return Cursor::of(cursor).give_column(context, index);
    };
    module.xRowid = [](sqlite3_vtab_cursor* cursor, sqlite3_int64* row) {
      *row = static_cast<sqlite3_int64>(Cursor::of(cursor).record.number);
      return SQLITE_OK;
    };
    return module;
  }

  Binding& binding;
};

void Statement::check(const std::vector<std::string>& table_names) const {
  std::vector<TableSchema> tables;
  for (const std::string& name : table_names) {
    tables.push_back({name, std::make_shared<records::Schema>(std::vector<records::Field>())});
  }
  translate(text_, {.values = std::vector<std::string>(std::ranges::count(text_, placeholder), "1")}, tables);
}

Query::Query(const Statement& statement, const std::vector<Table>& tables, const Inputs& inputs)
    : database_(*inputs.formats, std::transform_reduce(tables.begin(), tables.end(), std::uint64_t{0}, std::plus(),
                                                       [](const Table& table) { return table.bytes; })) {
  static const sqlite3_module module = VirtualTable::module();
  std::vector<TableSchema> schemas;
  bindings_.reserve(tables.size());
  for (const Table& table : tables) {
    schemas.push_back({table.name, table.source->schema()});
    if (table.source->schema()->fields().size() > max_columns) {
      throw Error("the records have more than {} fields", max_columns);
    }
    const std::string name = fmt::format("records{}", bindings_.size());
    database_.check(sqlite3_create_module(database_.handle(), name.c_str(), &module,
                                          &bindings_.emplace_back(Binding{this, table.source})));
    // This connects the table, which the authorizer would not allow.
    database_.check(
        sqlite3_exec(database_.handle(), ("SELECT 0 FROM " + name + " LIMIT 0").c_str(), nullptr, nullptr, nullptr));
  }
  const Translation translation = translate(statement.text_, inputs, schemas);
  schema_ = translation.schema;
  statement_ = database_.prepare(translation.sql, translation.parameters);
}

bool Query::advance(const Resources& resources, const std::function<void(const records::Record&)>& write) {
  try {
    if (!next(record_, resources.stop)) return false;
    write(record_);
    return true;
  } catch (const Error& error) {
    throw Error(records::record_failure_reason(error, latest_.get()));
  }
}

bool Query::next(records::Record& record, const std::stop_token& stop) {
  if (!database_.step(stop)) return false;
  record.arena.clear();
  const std::vector<records::Field>& fields = schema_->fields();
  const std::span<records::Member> members = record.arena.make<records::Member>(fields.size());
  std::uint64_t bytes = 0;
  for (std::size_t index = 0; index < members.size(); ++index) {
    sqlite3_value* const cell = sqlite3_column_value(statement_, static_cast<int>(index));
    members[index] = {fields[index].name, from_cell(cell, record.arena)};
    bytes += members[index].value.is_container() ? sqlite3_value_bytes(cell) : members[index].value.text().size();
  }
  database_.spend(bytes);
  record.fields = records::Value::object(members);
  ++record.number;
  return true;
}

}  // namespace sluice::query_module::sql
