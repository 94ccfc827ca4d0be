#include <sluice/flows/modules/query/query_property.hpp>
#include <sluice/flows/sdk/records/reader_selector.hpp>
#include <sluice/flows/sdk/records/record_processor.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::query_module {
namespace {

constexpr auto include_empty = "Include Zero Record FlowFiles";
constexpr auto table_name = "FLOWFILE";
constexpr auto route_attribute = "QueryRecord.Route";

struct Route {
  std::string name;
  Relationship relationship;
  QueryProperty query;
};

struct QuerySettings {
  std::vector<Route> routes;
  Relationship original;
  bool includes_empty;
};

/// Runs the queries one after another, and sends nothing until all have ended.
class QueryTask final : public records::RecordTask {
 public:
  QueryTask(const QuerySettings& settings, const records::ValueFormats& formats)
      : settings_(settings), formats_(formats) {}

  bool advance(records::RecordContext& context) override {
    if (done_ == settings_.routes.size()) return false;
    const Route& route = settings_.routes[done_];
    try {
      if (!query_) start(route, context);
      const std::uint64_t before = query_->spent();
      const bool has_more = query_->advance(sql::Resources::of(context.step()), *outputs_.back());
      context.count_work(query_->spent() - before);
      if (!has_more) {
        query_.reset();
        ++done_;
      }
    } catch (const Error& error) {
      throw Error("query {}: {}", quote(route.name), error.what());
    }
    return true;
  }

  Relationship finish(FlowFile& flowfile, Step& step) override {
    std::vector<std::pair<FlowFile, Relationship>> results;
    for (std::size_t index = 0; index < outputs_.size(); ++index) {
      if (outputs_[index]->count() == 0 && !settings_.includes_empty) continue;
      FlowFile& result = results.emplace_back(step.clone(flowfile), settings_.routes[index].relationship).first;
      outputs_[index]->finish_into(result);
      result.set(route_attribute, settings_.routes[index].name);
    }
    for (const auto& [result, relationship] : results) step.send(result, relationship);
    flowfile.set(route_attribute, "original");
    return settings_.original;
  }

 private:
  void start(const Route& route, records::RecordContext& context) {
    const FlowFile& flowfile = context.flowfile();
    query_.emplace(route.query.statement(), std::vector<sql::Table>{{table_name, &context.source(), flowfile.size()}},
                   route.query.inputs_for(flowfile, formats_, context.step()));
    outputs_.push_back(&context.open_output(query_->schema()));
  }

  const QuerySettings& settings_;
  const records::ValueFormats& formats_;
  std::size_t done_ = 0;
  std::optional<sql::Query> query_;
  std::vector<records::RecordOutput*> outputs_;
};

Route route_of(Setup& setup, const std::string& name) {
  if (name == "original" || name == "failure")
    setup.refuse(name, "that relationship is taken: name the query otherwise");
  return {name, setup.relationship(name), QueryProperty(setup, name, {table_name})};
}

class QueryRecord final : public records::RecordProcessor {
 public:
  explicit QueryRecord(Setup& setup)
      : records::RecordProcessor(setup), settings_{{}, setup.relationship("original"), setup.boolean(include_empty)} {
    for (const std::string& name : setup.dynamic_names()) settings_.routes.push_back(route_of(setup, name));
  }

 private:
  std::unique_ptr<records::RecordTask> task(records::RecordContext& context) const override {
    context.source().require_comparison_types();
    return std::make_unique<QueryTask>(settings_, records::reader_for(reader(), context.flowfile()).formats());
  }

  /// A query verifies the guess only for the fields that it needs, which may not be all that the next one does.
  bool allows_guessed_schema() const override { return settings_.routes.size() == 1; }

  void mark_failure(FlowFile& flowfile) const override { flowfile.set(route_attribute, "failure"); }

  QuerySettings settings_;
};

}  // namespace

Spec query_record_spec() {
  return {
      .type = "QueryRecord",
      .summary = "Filters, reshapes and aggregates records with SQL, into a flowfile for each query.",
      .details = "The records are the table `FLOWFILE`. See [SQL](reference/sql.md).",
      .properties = {records::record_reader_property(),
                     records::record_writer_property(),
                     {include_empty, "Whether a query with no rows still sends a flowfile.", PropertyType::boolean,
                      "true"},
                     QueryProperty::precision_property("The digits of a `DECIMAL` that a cast gives no size."),
                     QueryProperty::scale_property()},
      .dynamic_properties =
          PropertySpec{.name = "relationship name",
                       .summary = "A `SELECT`. An expression within it is a value, and never SQL. One "
                                  "that stands alone gives the whole query.",
                       .expressions = Expressions::flowfile},
      .relationships = {{"original", "The flowfile, once all queries have run."},
                        {"failure", "A flowfile for which any query fails. Then no result is sent."}},
      .writes = {{route_attribute, "The relationship that the flowfile took."},
                 {"record.count", "How many records the result has."},
                 {"mime.type", "The media type of the writer's format."},
                 {"record.error.message", "On a failure: the reason, with the query and the record."}},
      .example = R"({"Record Reader": "reader", "Record Writer": "writer",
                     "large": "SELECT * FROM FLOWFILE WHERE amount > 1000"})",
      .create = construct<QueryRecord>,
      .nifi = {.old_keys = {{"dbf-default-precision", "Default Decimal Precision"},
                            {"dbf-default-scale", "Default Decimal Scale"}},
               .dropped_keys = {{"cache-schema", "*"}}},
  };
}

}  // namespace sluice::query_module
