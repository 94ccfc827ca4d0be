#include <algorithm>
#include <array>

#include <sluice/flows/modules/sql/read/fetch_properties.hpp>
#include <sluice/flows/modules/sql/read/table_read.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sql_module {
namespace {

constexpr auto custom_query = "Custom Query";
constexpr auto load_strategy = "Initial Load Strategy";
constexpr auto start_at_maximum = "Start at Current Maximum Values";
constexpr auto max_fragments = "Maximum Number of Fragments";
constexpr auto isolation_level = "Transaction Isolation Level";

struct IsolationLevel {
  const char* number;  ///< as in java.sql.Connection
  const char* name;
  const char* sql;
};

constexpr auto isolation_levels =
    std::to_array<IsolationLevel>({{"0", "TRANSACTION_NONE", ""},
                                   {"2", "TRANSACTION_READ_COMMITTED", "READ COMMITTED"},
                                   {"1", "TRANSACTION_READ_UNCOMMITTED", "READ UNCOMMITTED"},
                                   {"4", "TRANSACTION_REPEATABLE_READ", "REPEATABLE READ"},
                                   {"8", "TRANSACTION_SERIALIZABLE", "SERIALIZABLE"}});

TableReadSettings read_settings(Setup& setup) {
  using namespace fetch_property;
  TableReadSettings settings{
      .pool = setup.service<ConnectionPool>(connection_pool_property().name),
      .selection = {std::string(trim(setup.text(table_name))), setup.text(columns), setup.text(condition),
                    setup.text(custom_query), split_list(setup.text(max_value_columns))},
      .output = OutputProperties(setup),
      .max_fragments = static_cast<std::uint64_t>(setup.integer(max_fragments)),
      .timeout = setup.duration(max_wait_time),
      .success = setup.relationship("success")};
  for (const auto& [column, value] : read_initial_max_values(setup)) {
    if (std::string text = value.text({}); !text.empty()) settings.initial_values[column] = std::move(text);
  }
  for (const IsolationLevel& level : isolation_levels) {
    if (setup.text(isolation_level) == level.number) settings.isolation_level = level.sql;
  }

  if (setup.text(load_strategy) == start_at_maximum) {
    settings.starts_at_maximum = settings.initial_values.empty();
    if (!setup.has(max_value_columns)) {
      setup.refuse(load_strategy, fmt::format("{} needs {}", start_at_maximum, max_value_columns));
    }
  }
  if (setup.has(custom_query) && setup.has(columns)) {
    setup.warn(columns, fmt::format("as in NiFi, it has no effect with a {}: name the columns there", custom_query));
  }
  if (settings.pool->picks_by_attribute()) {
    setup.refuse(connection_pool_property().name,
                 "that service picks a database by an attribute, and there is no flowfile here: name one of its pools");
  }
  return settings;
}

class QueryDatabaseTable final : public Source {
 public:
  explicit QueryDatabaseTable(Setup& setup) : settings_(read_settings(setup)) {}

  bool confine_to(const TestDirectory& /*directory*/) override { return true; }

  Next poll(Step& step) override {
    try {
      if (!read_) read_.emplace(settings_, cache_, step);
      if (!read_->advance(step)) return {Next::When::continuing};
    } catch (const Error& error) {
      throw Outage("cannot read the table {}: {}", settings_.selection.table, error.what());
    }
    const Next next{read_->has_left_rows() ? Next::When::next_turn : Next::When::drained,
                    read_->has_sent() || read_->has_left_rows() ? Duration() : idle_delay};
    read_.reset();
    return next;
  }

  void stop() override {
    read_.reset();
    cache_ = {};
  }

 private:
  const TableReadSettings settings_;
  TableReadCache cache_;
  std::optional<TableRead> read_;
};

constexpr auto details =
    "With `Maximum-value Columns` it reads only what is new, and the greatest value commits with the flowfiles. So no "
    "row is lost or repeated by a crash, a limit or a lost connection. Without, every run reads the whole table.\n\n"
    "- **Rows that share the greatest value** each come once, even one that is added later, as with a timestamp in "
    "whole seconds. They are told apart by the primary key. Without one, or with a `Custom Query`, all columns are "
    "compared, so such a row comes again if it changes. Up to 4,000,000 are remembered.\n"
    "- **A row with a lower value is never seen**, even if it is new. That happens when a slow transaction commits "
    "after a later one. To allow for it, hold back the newest rows in `Additional WHERE clause`, as with "
    "`changed < now() - interval '1 minute'`.\n"
    "- **Of several columns, the first decides** which rows are new, and the others only give `maxvalue.*`. NiFi also "
    "drops a new row if a later column is below its maximum.\n"
    "- Rows in which the column is null are read until the first value appears.\n"
    "- With `Max Rows Per Flow File`, rows come in the order of the column, so give it an index.\n"
    "- The position belongs to `Table Name` and the first column. If you change either, reading starts again.\n\n"
    "In a cluster it runs on the primary node only.\n\n";

Spec spec_for(OutputFormat format, std::string type, std::string summary, std::string example) {
  Spec spec = fetch_spec(Expressions::environment,
                         "Columns whose values only grow, such as an id or the time of a change, with commas between "
                         "them. Only rows that are new by the first are read.");
  spec.type = std::move(type);
  spec.summary = std::move(summary);
  spec.details.append(details).append(how_to_start_over);
  std::vector<Choice> levels;
  levels.reserve(isolation_levels.size());
  for (const IsolationLevel& level : isolation_levels) levels.push_back({level.number, level.name});
  spec.properties.insert(
      spec.properties.end(),
      {{.name = custom_query,
        .summary = "A query whose result takes the place of the table. `Table Name` is then its alias.",
        .expressions = Expressions::environment},
       {.name = load_strategy,
        .summary = "Whether the first run reads the rows that are already there. An `initial.maxvalue.*` overrides it.",
        .type = PropertyType::choice,
        .default_value = "Start at Beginning",
        .choices = {{"Start at Beginning"}, {start_at_maximum}}},
       {.name = max_fragments,
        .summary = "The most flowfiles in one run, or 0 for no limit. With a maximum-value column, the next run goes "
                   "on from there.",
        .type = PropertyType::integer,
        .default_value = "0",
        .expressions = Expressions::environment,
        .minimum = 0},
       {.name = isolation_level,
        .summary = "If set, each run is one transaction of that level.",
        .type = PropertyType::choice,
        .choices = levels},
       {.name = "Set Auto Commit",
        .summary = "Not needed: results stream either way.",
        .type = PropertyType::boolean,
        .expressions = Expressions::environment}});
  std::ranges::move(OutputProperties::specs(format, Expressions::environment), std::back_inserter(spec.properties));
  spec.relationships = {{"success", "The rows. A run that finds none sends nothing."}};
  spec.writes = {{"tablename", "`Table Name`."},
                 {"querydbtable.row.count", "The number of its rows."},
                 {"maxvalue.*", "Without `Output Batch Size`: each maximum-value column's greatest value so far."}};
  std::ranges::move(OutputProperties::attribute_specs(format), std::back_inserter(spec.writes));
  spec.default_every = std::chrono::minutes(1);
  spec.example = std::move(example);
  spec.create = construct<QueryDatabaseTable>;
  spec.nifi.old_keys.insert(spec.nifi.old_keys.end(), {{"db-fetch-sql-query", custom_query},
                                                       {"initial-load-strategy", load_strategy},
                                                       {"qdbt-max-frags", max_fragments},
                                                       {"transaction-isolation-level", isolation_level}});
  std::ranges::move(OutputProperties::old_keys(format), std::back_inserter(spec.nifi.old_keys));
  std::ranges::move(OutputProperties::new_keys(format), std::back_inserter(spec.nifi.new_keys));
  return spec;
}

}  // namespace

Spec query_database_table_spec() {
  return spec_for(OutputFormat::avro, "QueryDatabaseTable", "Reads the new rows of a table, and writes them as Avro.",
                  R"({"Database Connection Pooling Service": "db", "Table Name": "orders", )"
                  R"("Maximum-value Columns": "id"})");
}

Spec query_database_table_record_spec() {
  return spec_for(OutputFormat::record_writer, "QueryDatabaseTableRecord",
                  "Reads the new rows of a table, and writes them with a record writer.",
                  R"({"Database Connection Pooling Service": "db", "Record Writer": "writer", "Table Name": "orders", )"
                  R"("Maximum-value Columns": "id"})");
}

}  // namespace sluice::sql_module
