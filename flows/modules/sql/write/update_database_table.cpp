#include <algorithm>
#include <chrono>
#include <iterator>

#include <sluice/flows/modules/sql/pool/connection_pool.hpp>
#include <sluice/flows/modules/sql/write/name_translation.hpp>
#include <sluice/flows/modules/sql/write/table_definition.hpp>
#include <sluice/flows/modules/sql/write/table_properties.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sql_module {
namespace {

using records::Field;
using records::RecordContext;
using records::SchemaPtr;

constexpr auto pool_property = "Database Connection Pooling Service";
constexpr auto writer_property = "Record Writer";
constexpr auto create_strategy = "Create Table Strategy";
constexpr auto primary_keys = "Primary Key Fields";
constexpr auto update_names = "Update Field Names";
constexpr auto quote_columns = "Quote Column Identifiers";
constexpr auto query_timeout = "Query Timeout";

constexpr auto create_if_missing = "Create If Not Exists";
constexpr auto fail_if_missing = "Fail If Not Exists";

constexpr auto table_attribute = "output.table";

/// Writes the records again with `names` for their fields, if it is given any.
class RenamingTask final : public records::RecordTask {
 public:
  RenamingTask(RecordContext& context, std::vector<std::string> names, std::string table, const Database& database,
               Relationship success)
      : input_(context.source().schema()), table_(std::move(table)), database_(database), success_(success) {
    if (names.empty()) return;
    std::vector<Field> fields = input_->fields();
    for (std::size_t index = 0; index < fields.size(); ++index) {
      fields[index].name = std::move(names[index]);
      fields[index].aliases.clear();
    }
    records::Schema::Label label = input_->label();
    label.avro_text.clear();
    renamed_ = std::make_shared<records::Schema>(std::move(fields), std::move(label));
    output_ = &context.open_output(renamed_);
  }

  bool advance(RecordContext& context) override { return output_ != nullptr && RecordTask::advance(context); }

  void take(records::Record& record) override {
    std::size_t guess = 0;
    for (records::Member& member : record.fields.members()) {
      const std::optional<std::size_t> index = input_->find(member.name, guess);
      if (!index) continue;
      member.name = renamed_->fields()[*index].name;
      guess = *index + 1;
    }
    record.is_verbatim = false;
    output_->write(record);
  }

  Relationship finish(FlowFile& flowfile, Step& step) override {
    if (output_ != nullptr) output_->finish_into(flowfile);
    flowfile.set(table_attribute, table_);
    step.set_transit_uri(database_.transit_uri());
    return success_;
  }

 private:
  SchemaPtr input_;
  SchemaPtr renamed_;
  records::RecordOutput* output_ = nullptr;
  std::string table_;
  const Database& database_;
  Relationship success_;
};

class UpdateDatabaseTable final : public records::RecordProcessor {
 public:
  explicit UpdateDatabaseTable(Setup& setup)
      : RecordProcessor(setup),
        pool_(setup.service<ConnectionPool>(pool_property)),
        type_(read_database_type(setup)),
        table_(setup),
        translation_(setup),
        creates_(setup.text(create_strategy) == create_if_missing),
        keys_(setup.expression(primary_keys)),
        renames_(setup.boolean(update_names)),
        quotes_columns_(setup.boolean(quote_columns)),
        timeout_(setup.expression(query_timeout)),
        success_(setup.relationship("success")) {
    if (renames_ && !setup.has(writer_property)) {
      setup.refuse(writer_property, fmt::format("it is needed while {} is true", update_names));
    }
  }

  OutsideAccess outside_access() const override { return OutsideAccess::writes; }

  /// The pool confines itself.
  bool confine_to(const TestDirectory& /*directory*/) override { return true; }

 private:
  std::unique_ptr<records::RecordTask> task(RecordContext& context) const override {
    const FlowFile& flowfile = context.flowfile();
    const std::vector<Field>& fields = context.source().schema()->fields();
    const Database& database = pool_->database_for(&flowfile);
    const BorrowedConnection connection = database.borrow({context.step().stop_token()});
    connection->set_limits({context.step().stop_token(), timeout_of(flowfile)});
    std::vector<std::string> names;
    try {
      std::optional<TableDescription> table = table_.find(flowfile, *connection);
      if (!table) table = create_table(flowfile, fields, *connection, context.step());
      names = add_columns(*std::move(table), flowfile, fields, *connection, context.step());
    } catch (const StatementTimeout& timeout) {
      throw Error("{}: see {}", timeout.what(), query_timeout);
    }
    // NiFi compares with translated names, and a flow may count on the writer's format wherever it writes.
    const auto is_final = [&](const std::string& name, const Field& field) {
      return name == field.name && name == translation_.normalized(name);
    };
    if (!renames_ || std::ranges::equal(names, fields, is_final)) names.clear();
    return std::make_unique<RenamingTask>(context, std::move(names), table_.name(flowfile), database, success_);
  }

  void mark_failure(FlowFile& flowfile) const override { flowfile.set(table_attribute, table_.name(flowfile)); }

  Duration timeout_of(const FlowFile& flowfile) const {
    const std::string text = timeout_.text(flowfile);
    const std::optional<std::int64_t> seconds = parse_integer(trim(text));
    if (!seconds || *seconds < 0 || *seconds > INT32_MAX) {
      throw Error("{} is {}, and must be a number of seconds", query_timeout, quote(text));
    }
    return std::chrono::seconds(*seconds);
  }

  /// Returns the table as it then is. A refusal does not count if `is_done`, as another task may have been faster.
  template <class Check>
  TableDescription run_ddl(const std::string& sql, const FlowFile& flowfile, Connection& connection, Step& step,
                           const Check& is_done) const {
    try {
      connection.run(sql);
      step.log(LogLevel::info, sql);
    } catch (const Refusal&) {
      std::optional<TableDescription> table = table_.find(flowfile, connection);
      if (!table || !is_done(*table)) throw;
      return *std::move(table);
    }
    return table_.describe(flowfile, connection);
  }

  TableDescription create_table(const FlowFile& flowfile, const std::vector<Field>& fields, Connection& connection,
                                Step& step) const {
    const TableReference table = table_.reference(flowfile);
    if (!creates_) throw Error("{}, or set {} to {}", table.not_found().what(), create_strategy, create_if_missing);
    if (fields.empty()) throw Error("the table {} cannot be made, as the records have no fields", quote(table.text()));

    std::vector<NewColumn> columns;
    std::vector<Column> by_field;
    for (const Field& field : fields) {
      columns.push_back({{translation_.stripped(field.name), quotes_columns_}, &field.type});
      by_field.push_back({field.name});
    }
    const ColumnIndex index(by_field, translation_);
    for (const Identifier& key : Identifier::parse_list(keys_.text(flowfile))) {
      const std::optional<std::size_t> field = index.find_key(key.text);
      if (!field)
        throw Error("{} names {}, which is no field; {}", primary_keys, quote(key.text),
                    suggest(key.text, names_of(fields)));
      columns[*field].is_key = true;
    }
    return run_ddl(create_table_sql(table, columns, type_, connection), flowfile, connection, step,
                   [](const TableDescription& /*table*/) { return true; });
  }

  /// Returns the name of each field's column.
  std::vector<std::string> add_columns(TableDescription table, const FlowFile& flowfile,
                                       const std::vector<Field>& fields, Connection& connection, Step& step) const {
    std::vector<std::string> names;
    std::optional<ColumnIndex> index(std::in_place, table.columns, translation_);
    for (const Field& field : fields) {
      const NewColumn column{{translation_.normalized(field.name), quotes_columns_}, &field.type};
      const auto find_in = [&](const ColumnIndex& columns) {
        const std::optional<std::size_t> found = columns.find(field.name);
        // Even without translation, a database may not tell letter case apart, or may have changed it.
        const bool keeps_case =
            quotes_columns_ && connection.product() != Product::mysql && connection.product() != Product::sqlite;
        return found || keeps_case ? found : columns.find_key(field.name);
      };
      if (!find_in(*index)) {
        table = run_ddl(add_column_sql(table.name, column, type_, connection), flowfile, connection, step,
                        [&](const TableDescription& now) { return find_in({now.columns, translation_}).has_value(); });
        index.emplace(table.columns, translation_);
      }
      const std::optional<std::size_t> found = find_in(*index);
      if (!found) throw Error("the column for the field {} was added under another name", quote(field.name));
      names.push_back(table.columns[*found].name);
    }
    return names;
  }

  std::shared_ptr<ConnectionPool> pool_;
  DatabaseType type_;
  TableProperties table_;
  NameTranslation translation_;
  bool creates_;
  Expression keys_;
  bool renames_;
  bool quotes_columns_;
  Expression timeout_;
  Relationship success_;
};

std::vector<PropertySpec> own_properties() {
  return {
      {.name = create_strategy,
       .summary = "What to do if there is no such table.",
       .type = PropertyType::choice,
       .default_value = fail_if_missing,
       .choices = {{create_if_missing}, {fail_if_missing}}},
      {.name = primary_keys,
       .summary = "The fields that are the primary key of a new table, with commas between them.",
       .expressions = Expressions::flowfile},
      {quote_columns,
       "Whether a new column keeps its letter case. If not, it gets the case that the database gives a name without "
       "quotes. Any name is safe either way.",
       PropertyType::boolean, "false"},
      {.name = update_names,
       .summary = "Whether the records are written again, with each field named just as its column. They stay as they "
                  "are if each already is, and translation would change no name.",
       .type = PropertyType::boolean,
       .default_value = "false",
       .dependents = {{writer_property, "true", true}}},
      {.name = writer_property,
       .summary = "For `Update Field Names`: writes the records.",
       .type = PropertyType::service,
       .service = records::RecordWriter::kind},
      {.name = query_timeout,
       .summary = "How many seconds a statement may take before the flowfile fails, or 0 for no limit.",
       .type = PropertyType::integer,
       .default_value = "0",
       .expressions = Expressions::flowfile,
       .minimum = 0}};
}

}  // namespace

Spec update_database_table_spec() {
  Spec spec{
      .type = "UpdateDatabaseTable",
      .summary = "Makes a table, or adds columns to it, so that it has one for each field of a flowfile's records.",
      .details = R"(It writes no rows, and never changes or drops a column: put PutDatabaseRecord after it.

A new column has the type of its field, and a nested record or an array becomes JSON. As in NiFi 2, it has the field's
translated name, so `first_name` becomes `firstname`, in upper case if it is added later. To keep names as they are, set
`Translate Field Names` to false.)",
      .properties = {records::record_reader_property(), connection_pool_property(), database_type_property()},
      .relationships = {{"success", "The flowfile, once the table has all its fields."},
                        {"failure", "A flowfile that cannot be read, or whose table is missing or cannot be changed."}},
      .writes = {{table_attribute, "The value of `Table Name`."},
                 {"record.count", "The number of records, if they were written again."},
                 {"mime.type", "The writer's, if they were written again."},
                 {"record.error.message", "On `failure`: why."}},
      .example = R"({"Record Reader": "csv", "Database Connection Pooling Service": "db", "Table Name": "orders",
                     "Create Table Strategy": "Create If Not Exists", "Primary Key Fields": "id"})",
      .create = construct<UpdateDatabaseTable>,
      .nifi = {.old_keys = {{"db-type", "Database Type"},
                            {"updatedatabasetable-dbcp-service", pool_property},
                            {"updatedatabasetable-catalog-name", "Catalog Name"},
                            {"updatedatabasetable-schema-name", "Schema Name"},
                            {"updatedatabasetable-table-name", "Table Name"},
                            {"updatedatabasetable-create-table", create_strategy},
                            {"updatedatabasetable-primary-keys", primary_keys},
                            {"updatedatabasetable-translate-field-names", "Translate Field Names"},
                            {"updatedatabasetable-update-field-names", update_names},
                            {"updatedatabasetable-record-writer", writer_property},
                            {"updatedatabasetable-quoted-column-identifiers", quote_columns},
                            {"updatedatabasetable-quoted-table-identifiers", "Quote Table Identifiers"},
                            {"updatedatabasetable-query-timeout", query_timeout}},
               .dropped_keys = {dialect_service_key()}},
  };
  for (std::vector<PropertySpec> more :
       {TableProperties::properties(), NameTranslation::properties(), own_properties()}) {
    std::ranges::move(more, std::back_inserter(spec.properties));
  }
  return spec;
}

}  // namespace sluice::sql_module
