#include <algorithm>
#include <array>
#include <atomic>

#include <sluice/flows/modules/sql/read/query_run.hpp>
#include <sluice/flows/modules/sql/statement/arguments.hpp>
#include <sluice/flows/modules/sql/statement/statement_shape.hpp>
#include <sluice/flows/sdk/secrets.hpp>

namespace sluice::sql_module {
namespace {

constexpr auto pool_property = "Database Connection Pooling Service";
constexpr auto query_property = "SQL Query";
constexpr auto pre_query = "SQL Pre-Query";
constexpr auto post_query = "SQL Post-Query";
constexpr auto max_wait_time = "Max Wait Time";
constexpr auto auto_commit = "Set Auto Commit";
constexpr auto content_strategy = "Content Output Strategy";
constexpr auto error_attribute = "executesql.error.message";

QuerySettings read_settings(Setup& setup) {
  QuerySettings settings{.pool = setup.service<ConnectionPool>(pool_property),
                         .query = setup.has(query_property)
                                      ? std::optional(StatementTemplate(setup.expression(query_property)))
                                      : std::nullopt,
                         .pre_queries = StatementTemplate::list(setup.expression(pre_query)),
                         .post_queries = StatementTemplate::list(setup.expression(post_query)),
                         .arguments = read_argument_properties(setup),
                         .timeout = setup.expression(max_wait_time),
                         .auto_commits = setup.boolean(auto_commit),
                         .keeps_content = setup.text(content_strategy) == "ORIGINAL",
                         .output = OutputProperties(setup),
                         .success = setup.relationship("success")};
  static std::atomic<std::uint64_t> owners = 0;
  if (!settings.pre_queries.empty() || !settings.post_queries.empty()) settings.session_owner = ++owners;
  return settings;
}

/// The product is not known until there is a connection, so each must agree.
bool only_reads(const QuerySettings& settings) {
  const std::optional<std::string_view> sql = settings.query ? settings.query->constant() : std::nullopt;
  constexpr std::array products{Product::postgresql, Product::mysql, Product::sqlite, Product::sql_server,
                                Product::oracle};
  return sql && settings.pre_queries.empty() && settings.post_queries.empty() &&
         std::ranges::all_of(products, [&](Product product) {
           return can_only_read(*sql, product) && !calls_functions(*sql, product);
         });
}

class ExecuteSql final : public Resumable {
 public:
  explicit ExecuteSql(Setup& setup) : settings_(read_settings(setup)), only_reads_(only_reads(settings_)) {}

  OutsideAccess outside_access() const override { return only_reads_ ? OutsideAccess::reads : OutsideAccess::writes; }
  bool confine_to(const TestDirectory& /*directory*/) override { return true; }

  std::unique_ptr<Job> begin(const FlowFile& flowfile, std::string_view position, Step& /*step*/) const override {
    return std::make_unique<QueryJob>(settings_, flowfile, position);
  }

 private:
  class QueryJob final : public Job {
   public:
    QueryJob(const QuerySettings& settings, const FlowFile& flowfile, std::string_view position)
        : run_(settings, &flowfile, position), success_(settings.success) {}

    std::optional<Relationship> resume(FlowFile& flowfile, Step& step) override {
      try {
        if (!run_.advance(step)) return std::nullopt;
      } catch (const Error& error) {
        step.content().discard();
        flowfile.set(error_attribute, step.redactor().message(error.what(), &flowfile));
        return step.fail(error.what());
      }
      flowfile = run_.last_output();
      return success_;
    }

    std::string position() const override { return run_.position(); }

   private:
    QueryRun run_;
    Relationship success_;
  };

  QuerySettings settings_;
  bool only_reads_;
};

class ExecuteSqlSource final : public Source {
 public:
  explicit ExecuteSqlSource(Setup& setup) : settings_(read_settings(setup)) {}

  bool confine_to(const TestDirectory& /*directory*/) override { return true; }
  void stop() override { run_.reset(); }

  Next poll(Step& step) override {
    const std::string stored = step.state().get(position_key).value_or(StoredValue()).bytes;
    if (!run_) run_.emplace(settings_, nullptr, stored);
    Next next{Next::When::drained};
    try {
      if (run_->advance(step)) {
        step.clear_trouble(query_property);
      } else {
        next.when = Next::When::continuing;
      }
    } catch (const Error& error) {
      step.content().discard();
      step.report_trouble(query_property, error.what(), "the query has failed");
      next.delay = std::chrono::seconds(1);
    }
    if (next.when == Next::When::drained) run_.reset();
    const std::string position = run_ ? run_->position() : "";
    if (position != stored)
      position.empty() ? step.state().erase(position_key) : step.state().put(position_key, {position});
    return next;
  }

 private:
  static constexpr auto position_key = "position";

  QuerySettings settings_;
  std::optional<QueryRun> run_;
};

std::unique_ptr<Processor> create(Setup& setup) {
  // Without a query it needs input, and the flow's checks say so if it has none.
  if (setup.has_input() || !setup.has(query_property)) return construct<ExecuteSql>(setup);
  return construct<ExecuteSqlSource>(setup);
}

/// What the two types share.
Spec describe(OutputFormat format) {
  const auto sql = [](const char* name, const char* summary) {
    return PropertySpec{.name = name, .summary = summary, .expressions = Expressions::flowfile};
  };
  Spec spec{
      .details =
          "With input, it runs once for each flowfile, and the results take that flowfile's place and attributes. "
          "Without, it is a source: give it an `every`. Rows stream, so a result may be of any size. A `?` takes its "
          "value from `sql.args.N.*`, as in PutSQL.\n\n"
          "After a crash or an outage in mid-result, the query runs again. Rows that had been sent are skipped if they "
          "come again in the same order, so give the query an ORDER BY. Otherwise all are sent again, with a warning. "
          "A "
          "statement that writes may so run twice: PutSQL runs it exactly once.\n\n"
          "A statement that writes, or a `SQL Post-Query`, may remove the rows that were read. So once that is "
          "committed, all the waiting flowfiles are sent together, even into a full queue. Only a crash at that moment "
          "loses them. If the statement itself writes and there is an `Output Batch Size`, turn `Set Auto Commit` off.",
      .properties = {connection_pool_property(),
                     sql(pre_query,
                         "Statements to run first, on the same connection, with `;` between them. `\\;` is a "
                         "semicolon within one. What they change in the session reaches no other processor."),
                     sql(query_property,
                         "The SQL to run. Without it, the content is the SQL. An expression in it gives a "
                         "value or a name, and gives SQL only if it is the whole property."),
                     sql(post_query, "Statements to run after the last row has been read, written in the same way."),
                     {.name = max_wait_time,
                      .summary = "How long to wait for each answer of the database, before the query fails. Less than "
                                 "a second is no limit.",
                      .type = PropertyType::duration,
                      .default_value = "0 seconds",
                      .expressions = Expressions::flowfile},
                     {auto_commit,
                      "Whether each statement commits by itself. If not, the query and those before and after it are "
                      "one transaction. On SQLite that locks out other writers, so its results are all sent at once, "
                      "whatever the back pressure.",
                      PropertyType::boolean, "true"},
                     {.name = content_strategy,
                      .summary = "What becomes of the input's content if its statement gives no result, as an UPDATE.",
                      .type = PropertyType::choice,
                      .default_value = "EMPTY",
                      .choices = {{"EMPTY", "Empty"}, {"ORIGINAL", "Original"}}}},
      .dynamic_properties = argument_property(),
      .relationships = {{"success", "The results."},
                        {"failure",
                         "An input whose query was refused, or took too long. None of its results are sent, "
                         "except those that `Output Batch Size` has let go early."}},
      .writes = {{"executesql.row.count", "The number of rows in the flowfile."},
                 {"executesql.resultset.index", "Which of the statement's results it is from, counted from 0."},
                 {"executesql.query.executiontime", "The milliseconds until the result began."},
                 {"executesql.query.fetchtime", "The milliseconds that reading the flowfile's rows took."},
                 {"executesql.query.duration", "The sum of those two."},
                 {"input.flowfile.uuid", "The `uuid` of the input."},
                 {error_attribute, "On a failure: the reason, in the database's words if it gave one."}},
      .create = create,
      .nifi = {.old_keys = OutputProperties::old_keys(format),
               .new_keys = OutputProperties::new_keys(format),
               .drops_loop_as_source = true},
  };
  for (PropertySpec& it : OutputProperties::specs(format, Expressions::flowfile))
    spec.properties.push_back(std::move(it));
  for (AttributeSpec& it : OutputProperties::attribute_specs(format)) spec.writes.push_back(std::move(it));
  spec.nifi.old_keys.insert(spec.nifi.old_keys.end(), {{"SQL select query", query_property},
                                                       {"sql-pre-query", pre_query},
                                                       {"sql-post-query", post_query},
                                                       {"esql-auto-commit", auto_commit}});
  return spec;
}

}  // namespace

Spec execute_sql_spec() {
  Spec spec = describe(OutputFormat::avro);
  spec.type = "ExecuteSQL";
  spec.summary = "Runs an SQL query, and writes its rows as Avro.";
  spec.properties.push_back(OutputProperties::compression_spec());
  spec.nifi.old_keys.push_back({"compression-format", "Compression Format"});
  spec.example = R"({"Database Connection Pooling Service": "database",
                     "SQL Query": "SELECT * FROM orders WHERE customer = '${customer}'"})";
  return spec;
}

Spec execute_sql_record_spec() {
  Spec spec = describe(OutputFormat::record_writer);
  spec.type = "ExecuteSQLRecord";
  spec.summary = "Runs an SQL query, and writes its rows with a record writer.";
  spec.example = R"({"Database Connection Pooling Service": "database", "Record Writer": "writer",
                     "SQL Query": "SELECT * FROM orders WHERE customer = '${customer}'"})";
  return spec;
}

}  // namespace sluice::sql_module
