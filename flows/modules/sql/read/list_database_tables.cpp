#include <algorithm>
#include <array>
#include <deque>
#include <set>

#include <sluice/flows/modules/sql/pool/connection_pool.hpp>
#include <sluice/flows/modules/sql/read/fetch_properties.hpp>
#include <sluice/flows/modules/sql/read/max_value.hpp>
#include <sluice/flows/modules/sql/statement/table_reference.hpp>
#include <sluice/flows/modules/sql/write/commit_table.hpp>
#include <sluice/flows/sdk/records/record_writer.hpp>
#include <sluice/flows/sdk/step.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sql_module {
namespace {

using records::TypeKind;
using records::Value;

constexpr auto catalog = "Catalog";
constexpr auto schema_pattern = "Schema Pattern";
constexpr auto name_pattern = "Table Name Pattern";
constexpr auto table_types = "Table Types";
constexpr auto include_count = "Include Count";
constexpr auto refresh_interval = "Refresh Interval";
constexpr auto record_writer = "Record Writer";

/// One thing that is said of a table.
struct Fact {
  const char* field;
  const char* attribute;
  const char* summary;
  TypeKind type;
  bool is_optional;
};

constexpr auto facts = std::to_array<Fact>({
    {"tableName", "db.table.name", "The table's name.", TypeKind::string, false},
    {"catalog", "db.table.catalog", "Its catalog, if it has one.", TypeKind::string, true},
    {"schemaName", "db.table.schema", "Its schema, if it has one.", TypeKind::string, true},
    {"fullName", "db.table.fullname", "Its catalog, schema and name, with dots between them.", TypeKind::string, false},
    {"tableType", "db.table.type", "Such as `TABLE` or `VIEW`.", TypeKind::string, false},
    {"remarks", "db.table.remarks", "Its comment, if it has one.", TypeKind::string, true},
    {"rowCount", "db.table.count", "With `Include Count`: the number of its rows.", TypeKind::int64, true},
});

records::SchemaPtr listing_schema() {
  std::vector<records::Field> fields;
  fields.reserve(facts.size());
  for (const Fact& fact : facts) fields.push_back({fact.field, {fact.type, fact.is_optional}});
  return std::make_shared<const records::Schema>(std::move(fields));
}

std::string full_name(const TableName& name) {
  return TableReference{{name.catalog}, {name.schema}, {name.name}}.text();
}

std::string key_of(const TableName& name) { return state_key('t', name.catalog + '\0' + name.schema, name.name); }

class ListDatabaseTables final : public Source {
 public:
  explicit ListDatabaseTables(Setup& setup)
      : pool_(setup.service<ConnectionPool>(connection_pool_property().name)),
        writer_(setup.service<records::RecordWriter>(record_writer)),
        filter_{setup.text(catalog), setup.text(schema_pattern), setup.text(name_pattern),
                split_list(setup.text(table_types))},
        counts_(setup.boolean(include_count)),
        refresh_interval_(setup.duration(refresh_interval)),
        success_(setup.relationship("success")) {}

  bool confine_to(const TestDirectory& /*directory*/) override { return true; }

  Next poll(Step& step) override {
    const Database& database = pool_->database_for(nullptr);
    const BorrowedConnection connection = database.borrow({step.stop_token()});
    step.set_transit_uri(database.transit_uri());
    if (due_.empty()) find_due_tables(*connection, step);
    const bool has_listed = writer_ ? send_records(*connection, step) : send_flowfiles(*connection, step);
    if (!due_.empty()) return {Next::When::continuing};
    return {Next::When::drained, has_listed ? Duration() : idle_delay};
  }

  void stop() override { due_.clear(); }

 private:
  void find_due_tables(Connection& connection, Step& step) {
    const TimePoint now = step.environment().now();
    for (ListedTable& table : connection.list_tables(filter_)) {
      if (equals_ignoring_case(table.name.name, default_commit_table)) continue;
      const std::optional<StoredValue> listed = step.state().get(key_of(table.name));
      if (!listed || (refresh_interval_ > Duration() && now - Decoder(listed->bytes).time() >= refresh_interval_)) {
        due_.push_back(std::move(table));
      }
    }
    // A table that could not be counted may have been dropped since.
    std::erase_if(uncounted_, [&](const std::string& name) {
      const bool is_gone =
          std::ranges::none_of(due_, [&](const ListedTable& table) { return full_name(table.name) == name; });
      if (is_gone) step.clear_trouble(name);
      return is_gone;
    });
  }

  /// Takes the next table, notes it as listed, and sets the record to its facts. Returns false if it cannot be counted,
  /// and leaves it for the next run.
  bool take_table(Connection& connection, records::Record& record, Step& step) {
    const ListedTable table = std::move(due_.front());
    due_.pop_front();
    const std::string name = full_name(table.name);
    records::Arena& arena = record.arena;
    arena.clear();
    Value count;
    if (counts_) {
      try {
        count = query_row(connection, "SELECT COUNT(*) FROM " + quoted_table(table.name, connection), {}, arena).at(0);
      } catch (const Refusal& refusal) {
        step.report_trouble(name, fmt::format("cannot count the rows of {}: {}", name, refusal.what()),
                            "the rows of a table cannot be counted");
        uncounted_.insert(name);
        return false;
      }
      if (uncounted_.erase(name) > 0) step.clear_trouble(name);
    }

    const auto text = [&](const std::string& it) { return it.empty() ? Value() : Value::string(arena.keep(it)); };
    // MySQL's tables have an empty comment where others have none.
    const bool has_empty_remarks = table.remarks.empty() && connection.product() == Product::mysql;
    const std::array values{text(table.name.name),
                            text(table.name.catalog),
                            text(table.name.schema),
                            text(name),
                            text(table.type),
                            has_empty_remarks ? Value::string("") : text(table.remarks),
                            count};
    const std::span<records::Member> members = arena.make<records::Member>(facts.size());
    for (std::size_t index = 0; index < facts.size(); ++index) members[index] = {facts[index].field, values[index]};
    record.fields = Value::object(members);
    step.state().put(key_of(table.name), {Encoder().time(step.environment().now()).text(name).take()});
    return true;
  }

  /// Each returns whether it has sent anything.
  bool send_flowfiles(Connection& connection, Step& step) {
    bool has_sent = false;
    records::Record record;
    while (!due_.empty() && step.room() > 0 && !(has_sent && step.is_overdue())) {
      if (!take_table(connection, record, step)) continue;
      FlowFile flowfile = step.create();
      for (std::size_t index = 0; index < facts.size(); ++index) {
        const Value& value = record.fields.members()[index].value;
        if (!value.is_null()) flowfile.set(facts[index].attribute, value.text());
      }
      step.send(flowfile, success_);
      has_sent = true;
    }
    return has_sent;
  }

  bool send_records(Connection& connection, Step& step) {
    if (due_.empty()) return false;
    FlowFile flowfile = step.create();
    const std::unique_ptr<records::RecordSink> sink = writer_->open(flowfile, listing_schema());
    for (records::Record record; !due_.empty();) {
      if (take_table(connection, record, step)) sink->write(record);
    }
    if (sink->count() == 0) return false;
    sink->finish();
    flowfile.set_content(step.store(sink->bytes()));
    sink->set_attributes(flowfile);
    step.send(flowfile, success_);
    return true;
  }

  std::shared_ptr<const ConnectionPool> pool_;
  std::shared_ptr<const records::RecordWriter> writer_;
  TableFilter filter_;
  bool counts_;
  Duration refresh_interval_;
  Relationship success_;
  std::deque<ListedTable> due_;
  std::set<std::string> uncounted_;
};

}  // namespace

Spec list_database_tables_spec() {
  Spec spec{
      .type = "ListDatabaseTables",
      .summary = "Makes a flowfile for each table of a database that it has not listed before.",
      .details =
          "To copy the tables, send its flowfiles to GenerateTableFetch, with `${db.table.fullname}` as `Table Name`. "
          "Sluice's own table `sluice_commits` is left out. A table whose rows cannot be counted shows as a trouble, "
          "and is tried again in the next run. In a cluster it runs on the primary node only.\n\n",
      .properties = {connection_pool_property(),
                     {catalog, "The catalog to list. Without it, all that the connection can see."},
                     {schema_pattern, "A pattern for the schemas, with SQL's `%` and `_`."},
                     {name_pattern, "A pattern for the tables' names, with SQL's `%` and `_`."},
                     {table_types, "The types to list, with commas between them, such as `TABLE,VIEW`.",
                      PropertyType::text, "TABLE"},
                     {include_count, "Whether to count each table's rows, which can take long.", PropertyType::boolean,
                      "false"},
                     {refresh_interval, "How long until a table is listed again. With zero, it never is.",
                      PropertyType::duration, "0 sec"},
                     {.name = record_writer,
                      .summary = "If set, each run makes one flowfile with a record for each table, with the fields "
                                 "`tableName`, `catalog`, `schemaName`, `fullName`, `tableType`, `remarks` and "
                                 "`rowCount`.",
                      .type = PropertyType::service,
                      .service = records::RecordWriter::kind}},
      .relationships = {{"success", "A flowfile with no content for each table, or one with their records."}},
      .default_every = std::chrono::minutes(1),
      .example = R"({"Database Connection Pooling Service": "db", "Schema Pattern": "public"})",
      .create = construct<ListDatabaseTables>,
      .primary_only_when = always_primary_only(),
      .nifi = {.old_keys = {{"list-db-tables-db-connection", connection_pool_property().name},
                            {"list-db-tables-catalog", catalog},
                            {"list-db-tables-schema-pattern", schema_pattern},
                            {"list-db-tables-name-pattern", name_pattern},
                            {"list-db-tables-types", table_types},
                            {"list-db-include-count", include_count},
                            {"list-db-refresh-interval", refresh_interval}}},
  };
  spec.details += how_to_start_over;
  for (const Fact& fact : facts) spec.writes.push_back({fact.attribute, fact.summary});
  spec.writes.push_back({"record.count", "With a `Record Writer`: the number of tables."});
  return spec;
}

}  // namespace sluice::sql_module
