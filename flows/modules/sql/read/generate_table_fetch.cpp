#include <sluice/flows/modules/sql/read/fetch_properties.hpp>
#include <sluice/flows/modules/sql/read/page_planner.hpp>
#include <sluice/flows/sdk/dropped.hpp>
#include <sluice/flows/sdk/secrets.hpp>

namespace sluice::sql_module {
namespace {

/// In a source's state: the plan whose pages are being sent.
constexpr auto plan_key = "plan";

/// Sends pages until there is no room, and returns true once all are sent. They inherit from `parent`, if there is one.
bool send_pages(PagePlan& plan, const FlowFile* parent, Relationship relationship, Step& step) {
  for (; plan.next_index < plan.flowfile_count() && step.room() > 0; ++plan.next_index) {
    FlowFile flowfile = parent != nullptr ? step.clone(*parent) : step.create();
    flowfile.set_content(step.store(plan.page(plan.next_index, flowfile)));
    step.send(flowfile, relationship);
  }
  return plan.next_index == plan.flowfile_count();
}

class TableFetchSource final : public Source {
 public:
  explicit TableFetchSource(Setup& setup) : planner_(setup), success_(setup.relationship("success")) {}

  bool confine_to(const TestDirectory& /*directory*/) override { return true; }

  Next poll(Step& step) override {
    const std::optional<StoredValue> stored = step.state().get(plan_key);
    PagePlanner::Planned planned = stored ? PagePlanner::Planned{PagePlan::decode(stored->bytes), true} : plan(step);
    step.set_transit_uri(planner_.transit_uri(nullptr));
    if (!send_pages(planned.plan, nullptr, success_, step)) {
      step.state().put(plan_key, {planned.plan.encode()});
      return {Next::When::continuing};
    }
    if (stored) step.state().erase(plan_key);
    // A plan from before a restart does not cover what has come since.
    if (!std::exchange(has_planned_, false)) return {Next::When::continuing};
    return {Next::When::drained, planned.has_new_rows ? Duration() : idle_delay};
  }

 private:
  PagePlanner::Planned plan(Step& step) {
    has_planned_ = true;
    try {
      return planner_.plan(nullptr, step);
    } catch (const Error& error) {
      throw Outage("cannot find the table's new rows: {}", error.what());
    }
  }

  PagePlanner planner_;
  Relationship success_;
  bool has_planned_ = false;
};

class TableFetchJob final : public Resumable::Job {
 public:
  TableFetchJob(const PagePlanner& planner, Relationship success, std::string_view position)
      : planner_(planner), success_(success) {
    if (!position.empty()) plan_ = PagePlan::decode(position);
  }

  std::optional<Relationship> resume(FlowFile& flowfile, Step& step) override {
    try {
      if (!plan_) plan_ = planner_.plan(&flowfile, step).plan;
      step.set_transit_uri(planner_.transit_uri(&flowfile));
    } catch (const Error& error) {
      flowfile.set("generatetablefetch.sql.error", step.redactor().message(error.what(), &flowfile));
      return step.fail(error.what());
    }
    return send_pages(*plan_, &flowfile, success_, step) ? std::optional(dropped) : std::nullopt;
  }

  std::string position() const override { return plan_ ? plan_->encode() : std::string(); }

 private:
  const PagePlanner& planner_;
  Relationship success_;
  std::optional<PagePlan> plan_;
};

class TableFetchStep final : public Resumable {
 public:
  explicit TableFetchStep(Setup& setup) : planner_(setup), success_(setup.relationship("success")) {}

  bool confine_to(const TestDirectory& /*directory*/) override { return true; }
  OutsideAccess outside_access() const override { return OutsideAccess::reads; }
  bool keeps_state() const override { return true; }

  std::unique_ptr<Job> begin(const FlowFile& /*flowfile*/, std::string_view position, Step& /*step*/) const override {
    return std::make_unique<TableFetchJob>(planner_, success_, position);
  }

 private:
  PagePlanner planner_;
  Relationship success_;
};

std::unique_ptr<Processor> create(Setup& setup) {
  return setup.has_input() ? construct<TableFetchStep>(setup) : construct<TableFetchSource>(setup);
}

}  // namespace

Spec generate_table_fetch_spec() {
  using namespace page_property;
  Spec spec = fetch_spec(Expressions::flowfile,
                         "Columns whose values only grow, with commas between them. The queries cover the rows that "
                         "are beyond the first one's last maximum, and not below those of the others.");
  spec.type = "GenerateTableFetch";
  spec.summary = "Cuts the new rows of a table into pages, and makes a flowfile with the SQL query for each.";
  spec.details =
      "Send its flowfiles to ExecuteSQL or ExecuteSQLRecord. Without input it is a source. With input, each flowfile "
      "starts one run and is replaced by its pages, and a maximum is kept for each table. An attribute can give names "
      "and values, but no SQL, unless it is the whole `Additional WHERE clause`.\n\n"
      "The maximum commits with the pages, so a crash neither loses nor repeats one. But the queries run later, each "
      "at its own time:\n\n"
      "- A row is missed if it is committed later with a value below the maximum, or if a maximum-value column is "
      "null in it.\n"
      "- A later row with a value equal to the maximum is in the next run's pages. It is told by a primary key of one "
      "column that holds a greater whole number. Without that, all rows with that value come again, with a warning. "
      "It may also come twice if it was committed before the earlier pages had run.\n"
      "- Pages count rows. If a row is deleted or changed before all have run, the later pages shift, and miss as many "
      "other rows. `Column for Value Partitioning` avoids that.\n"
      "- Pages need an order in which no two rows are equal. Where yours may not be one, the primary key is added to "
      "it, except on SQLite. Without a key, pages may lose or repeat rows.\n"
      "- With a `Partition Size` of 0, a query for a table that is still empty has no bound, so the first rows may "
      "come twice.\n\n"
      "QueryDatabaseTable reads a table of any size with none of these faults but that of a lower value. In a cluster, "
      "both run on the primary node only.\n\n";
  spec.details += how_to_start_over;
  spec.properties.insert(
      spec.properties.end(),
      {{.name = partition_size,
        .summary = "The rows in one page, or the values of the partition column. With 0 one query reads all.",
        .type = PropertyType::integer,
        .default_value = "10000",
        .expressions = Expressions::flowfile,
        .minimum = 0},
       {.name = partition_column,
        .summary = "A column of whole numbers that are never null. Each page is then a range of its values, which is "
                   "faster than an offset.",
        .expressions = Expressions::flowfile},
       {sends_empty, "Whether a run that makes no page sends one flowfile with no content.", PropertyType::boolean,
        "false"},
       {.name = order,
        .summary = "What the pages are ordered by if there are no maximum-value columns.",
        .expressions = Expressions::flowfile}});
  spec.relationships = {{"success", "A flowfile for each page, with its query as the content."},
                        {"failure", "With input: the flowfile, if the database refuses its table or columns."}};
  spec.writes = {{"generatetablefetch.tableName", "The table."},
                 {"generatetablefetch.columnNames", "`Columns to Return`, if set."},
                 {"generatetablefetch.maxColumnNames", "`Maximum-value Columns`, if set."},
                 {"generatetablefetch.whereClause", "The query's condition, without the page's range."},
                 {"generatetablefetch.limit", "The size of the page, if it has a limit."},
                 {"generatetablefetch.offset", "Its offset, or its first value of the partition column."},
                 {"generatetablefetch.sql.error", "On a failure: the reason."},
                 {"fragment.identifier", "The same for all pages of one run."},
                 {"fragment.index", "Its place among them, from 0."},
                 {"fragment.count", "Their number."}};
  spec.example =
      R"({"Database Connection Pooling Service": "db", "Table Name": "orders", "Maximum-value Columns": "id", )"
      R"("Column for Value Partitioning": "id"})";
  spec.create = create;
  spec.nifi.old_keys.insert(spec.nifi.old_keys.end(), {{"gen-table-fetch-partition-size", partition_size},
                                                       {"gen-table-column-for-val-partitioning", partition_column},
                                                       {"gen-table-output-flowfile-on-zero-results", sends_empty},
                                                       {"gen-table-custom-orderby-column", order}});
  spec.nifi.drops_loop_as_source = true;
  return spec;
}

}  // namespace sluice::sql_module
