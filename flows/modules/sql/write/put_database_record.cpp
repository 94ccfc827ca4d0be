#include <algorithm>
#include <chrono>
#include <iterator>

#include <sluice/flows/modules/sql/write/record_transaction.hpp>
#include <sluice/flows/sdk/records/reader_selector.hpp>

namespace sluice::sql_module {
namespace {

constexpr auto pool_property = "Database Connection Pooling Service";
constexpr auto reader_property = "Record Reader";
constexpr auto statement_type = "Statement Type";
constexpr auto type_path = "Statement Type Record Path";
constexpr auto data_path = "Data Record Path";
constexpr auto binary_format = "Binary String Format";
constexpr auto unmatched_fields = "Unmatched Field Behavior";
constexpr auto unmatched_columns = "Unmatched Column Behavior";
constexpr auto update_keys = "Update Keys";
constexpr auto delete_keys = "Delete Keys";
constexpr auto sql_field = "Field Containing SQL";
constexpr auto several_statements = "Allow Multiple SQL Statements";
constexpr auto sql_before = "Pre-Processing SQL";
constexpr auto sql_after = "Post-Processing SQL";
constexpr auto quote_columns = "Quote Column Identifiers";
constexpr auto max_wait = "Max Wait Time";
constexpr auto cache_size = "Table Schema Cache Size";
constexpr auto max_batch_size = "Maximum Batch Size";

constexpr auto fail_on_fields = "Fail on Unmatched Fields";
constexpr auto ignore_columns = "Ignore Unmatched Columns";
constexpr auto warn_on_columns = "Warn on Unmatched Columns";
constexpr auto fail_on_columns = "Fail on Unmatched Columns";

constexpr auto error_attribute = "putdatabaserecord.error";

std::optional<records::RecordPath> read_path(Setup& setup, const char* property) {
  try {
    if (setup.has(property)) return records::RecordPath(setup.text(property));
  } catch (const Error& error) {
    setup.refuse(property, error.what());
  }
  return std::nullopt;
}

RowRules read_rules(Setup& setup, const records::RecordReader& reader) {
  const std::string columns = setup.text(unmatched_columns);
  const std::string binary = setup.text(binary_format);
  return {read_database_type(setup),
          NameTranslation(setup),
          setup.text(unmatched_fields) == fail_on_fields,
          columns == fail_on_columns ? UnmatchedColumns::fail
                                     : (columns == warn_on_columns ? UnmatchedColumns::warn : UnmatchedColumns::ignore),
          {reader.formats(), reader.typing() == records::Typing::textual,
           binary == "UTF-8" ? BinaryFormat::utf8
                             : (binary == "Base64" ? BinaryFormat::base64 : BinaryFormat::hexadecimal)}};
}

PutRecordSettings read_settings(Setup& setup) {
  const auto reader = setup.service<records::RecordReader>(reader_property);
  if (const records::ReaderSelector* const selector = records::as_selector(*reader);
      selector != nullptr && selector->has_formats()) {
    setup.refuse(reader_property,
                 "one of that lookup's readers has its own format for dates, times or numbers, which would not be used "
                 "here: name that reader itself, or put a ConvertRecord first");
  }
  const std::string type = setup.text(statement_type);
  if (type == type_by_path && !setup.has(type_path)) {
    setup.refuse(type_path, fmt::format("it is needed while {} is {}", statement_type, type_by_path));
  }
  const bool may_use_path = type == type_by_path || type == type_by_attribute;
  return {.reader = reader,
          .table = TableProperties(setup),
          .rules = read_rules(setup, *reader),
          .command = type == type_by_attribute ? std::nullopt : std::optional(FlowFileCommand::parse(type)),
          .type_path = may_use_path ? read_path(setup, type_path) : std::nullopt,
          .data_path = read_path(setup, data_path),
          .update_keys = setup.expression(update_keys),
          .delete_keys = setup.expression(delete_keys),
          .sql_field = setup.expression(sql_field),
          .allows_several_statements = setup.boolean(several_statements),
          .before = StatementTemplate::list(setup.expression(sql_before)),
          .after = StatementTemplate::list(setup.expression(sql_after)),
          .max_rows = setup.expression(max_batch_size),
          .cache_size = static_cast<std::size_t>(setup.integer(cache_size))};
}

Duration read_timeout(const Setup& setup) {
  const Duration timeout = setup.duration(max_wait);
  return timeout < std::chrono::seconds(1) ? Duration() : timeout;
}

class PutDatabaseRecord final : public TransactionSink {
 public:
  explicit PutDatabaseRecord(Setup& setup)
      : TransactionSink(setup, pool_property, read_timeout(setup)), settings_(read_settings(setup)) {}

  std::unique_ptr<Writer> make_writer(std::string_view task_id, Step& /*step*/) const override {
    return make_record_transaction(*this, task_id, settings_);
  }

 private:
  void describe_refusal(FlowFile& flowfile, const std::exception& cause) const override {
    flowfile.set(error_attribute, cause.what());
  }

  PutRecordSettings settings_;
};

PropertySpec choice(const char* name, const char* summary, std::vector<Choice> choices) {
  return {name, summary, PropertyType::choice, choices.front().value, false, Expressions::none, std::move(choices)};
}

PropertySpec text(const char* name, const char* summary) {
  return {.name = name, .summary = summary, .expressions = Expressions::flowfile};
}

std::vector<PropertySpec> statement_properties() {
  return {
      records::record_reader_property(),
      connection_pool_property(),
      database_type_property(),
      {.name = statement_type,
       .summary = "What to do with each record. `UPSERT` updates a row that has its key, and `INSERT_IGNORE` leaves "
                  "that row alone. The attribute may also be `SQL`: see `Field Containing SQL`.",
       .type = PropertyType::choice,
       .required = true,
       .choices =
           {{"INSERT"}, {"UPDATE"}, {"UPSERT"}, {"INSERT_IGNORE"}, {"DELETE"}, {type_by_attribute}, {type_by_path}}},
      {type_path,
       "For `Use Record Path`: finds each record's statement type. Debezium's `c`, `r`, `u` and `d` count too."},
      {data_path, "Finds the record or records to write within each record. Without it, that record itself."}};
}

std::vector<PropertySpec> row_properties() {
  return {
      choice(unmatched_fields, "What to do if a field has no column.", {{"Ignore Unmatched Fields"}, {fail_on_fields}}),
      choice(unmatched_columns,
             "What to do if there is no field for a key, or for a column that allows no null and has no default.",
             {{fail_on_columns}, {warn_on_columns}, {ignore_columns}}),
      text(update_keys,
           "The columns that identify a row for `UPDATE`, `UPSERT` and `INSERT_IGNORE`, with commas between them. "
           "Without it, the primary key."),
      text(delete_keys,
           "The columns that identify a row for `DELETE`. Without it, a row must match in every field, nulls too."),
      choice(binary_format, "How text spells the bytes for a binary column.", {{"UTF-8"}, {"Hexadecimal"}, {"Base64"}}),
      {quote_columns, "Either value gives the same result, as names come from the table and are always quoted.",
       PropertyType::boolean, "false"},
      text(sql_field,
           "For the statement type `SQL`: the field whose text is run as it is. Use it only with records that you "
           "trust."),
      {several_statements,
       "Whether that text is cut into statements at each semicolon outside quotes and comments. `\\;` does not cut.",
       PropertyType::boolean, "false"},
      text(sql_before, "Statements to run before each flowfile's records, with semicolons between them."),
      text(sql_after, "The same, after its records."),
      {.name = max_wait,
       .summary = "How long a statement may take before its flowfile goes to `retry`. Under a second means no limit.",
       .type = PropertyType::duration,
       .default_value = "0 seconds",
       .expressions = Expressions::environment},
      {.name = cache_size,
       .summary =
           "Of how many tables each task remembers the columns. It asks again after a minute, after an error, and "
           "once in each transaction in which a field has no column.",
       .type = PropertyType::integer,
       .default_value = "100",
       .minimum = 0},
      {.name = max_batch_size,
       .summary = "The most rows to send before waiting for the database's answer, or 0 for no limit. It does not end "
                  "the transaction. `INSERT` on PostgreSQL is always one stream.",
       .type = PropertyType::integer,
       .default_value = "1000",
       .expressions = Expressions::flowfile,
       .minimum = 0}};
}

}  // namespace

Spec put_database_record_spec() {
  Spec spec{
      .type = "PutDatabaseRecord",
      .summary = "Inserts, updates or deletes a row of a table for each record, exactly once.",
      .details = R"(A flowfile's records are written all or not at all. Flowfiles that are waiting together share one
transaction, and if the database refuses a row, only the flowfile with that row goes to `failure`. While the database is
down or deadlocked, the queue waits.

Each value is converted to the type of its column. Numbers keep all their digits, and a fraction does not fit an integer
column. A date or a time must be in the reader's format, in ISO 8601, or milliseconds since 1970. A nested record becomes
JSON. A field that some of a flowfile's records have is null in the others, and a column that none has gets its default.)",
      .properties = statement_properties(),
      .relationships = {{"success", "The flowfile, once its transaction has committed."},
                        {.name = "retry",
                         .summary = "A flowfile whose statement took longer than `Max Wait Time`.",
                         .is_failure = true},
                        {"failure", "A flowfile that cannot be read, or that the database refuses."}},
      .writes = {{error_attribute, "On `failure` and `retry`: why, in the database's own words if it has refused."}},
      .example = R"({"Record Reader": "csv", "Database Connection Pooling Service": "db", "Statement Type": "INSERT",
                     "Table Name": "orders"})",
      .create = construct<PutDatabaseRecord>,
      .nifi = {.old_keys = {{"put-db-record-record-reader", reader_property},
                            {"db-type", "Database Type"},
                            {"put-db-record-statement-type", statement_type},
                            {"put-db-record-dcbp-service", pool_property},
                            {"put-db-record-catalog-name", "Catalog Name"},
                            {"put-db-record-schema-name", "Schema Name"},
                            {"put-db-record-table-name", "Table Name"},
                            {"put-db-record-binary-format", binary_format},
                            {"put-db-record-translate-field-names", "Translate Field Names"},
                            {"put-db-record-unmatched-field-behavior", unmatched_fields},
                            {"put-db-record-unmatched-column-behavior", unmatched_columns},
                            {"put-db-record-update-keys", update_keys},
                            {"put-db-record-field-containing-sql", sql_field},
                            {"put-db-record-allow-multiple-statements", several_statements},
                            {"put-db-record-quoted-identifiers", quote_columns},
                            {"put-db-record-quoted-table-identifiers", "Quote Table Identifiers"},
                            {"put-db-record-query-timeout", max_wait},
                            {"put-db-record-max-batch-size", max_batch_size}},
               .new_keys = {{"Database Name", "Catalog Name"}},
               .dropped_keys = {dialect_service_key()}},
  };
  for (std::vector<PropertySpec> more : {TableProperties::properties(), NameTranslation::properties(), row_properties(),
                                         TransactionSink::properties()}) {
    std::ranges::move(more, std::back_inserter(spec.properties));
  }
  return spec;
}

}  // namespace sluice::sql_module
