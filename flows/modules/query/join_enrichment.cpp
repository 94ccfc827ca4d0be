#include <sluice/flows/modules/query/enrichment_attributes.hpp>
#include <sluice/flows/modules/query/query_property.hpp>
#include <sluice/flows/modules/query/record_join.hpp>
#include <sluice/flows/sdk/merging/merged_attributes.hpp>
#include <sluice/flows/sdk/merging/merger.hpp>
#include <sluice/flows/sdk/records/reader_selector.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::query_module {
namespace {

constexpr auto original_reader = "Original Record Reader";
constexpr auto enrichment_reader = "Enrichment Record Reader";
constexpr auto join_strategy = "Join Strategy";
constexpr auto by_inserting = "Insert Enrichment Fields";
constexpr auto by_sql = "SQL";
constexpr auto sql_property = "SQL";
constexpr auto default_precision = QueryProperty::default_precision;
constexpr auto default_scale = QueryProperty::default_scale;
constexpr auto insertion_path = "Insertion Record Path";
constexpr auto max_bins = "Maximum number of Bins";
constexpr auto default_max_bins = "10000";

constexpr auto original_table = "original";
constexpr auto enrichment_table = "enrichment";

struct JoinSettings {
  std::shared_ptr<records::RecordReader> original_reader;
  std::shared_ptr<records::RecordReader> enrichment_reader;
  std::shared_ptr<records::RecordWriter> writer;
  std::optional<records::RecordPathProperty> insertion_path;
  std::optional<QueryProperty> sql;
};

class SqlJoin final : public RecordJoin {
 public:
  SqlJoin(const sql::Statement& statement, const std::vector<sql::Table>& tables, const sql::Inputs& inputs)
      : query_(statement, tables, inputs) {}

  records::SchemaPtr schema() const override { return query_.schema(); }
  bool advance(Step& step, records::RecordOutput& output) override {
    return query_.advance(sql::Resources::of(step), output);
  }
  std::uint64_t spent() const override { return query_.spent(); }

 private:
  sql::Query query_;
};

class JoinJob final : public BundleJob {
 public:
  explicit JoinJob(const JoinSettings& settings) : settings_(settings) {}

  bool resume(const BinMembers& members, Step& step) override {
    outputs_.begin_turn(step.content());
    if (sides_.empty()) open(members, step);
    const std::uint64_t until = spent() + records::record_turn_bytes;
    for (std::uint64_t calls = 0; spent() + outputs_.turn_bytes() + calls * records::record_cost_bytes < until;
         ++calls) {
      if (join_) {
        if (!join_->advance(step, *output_)) return true;
      } else if (sides_.front().input.prepare() && sides_.back().input.prepare()) {
        start(step);
      }
    }
    return false;
  }

  LeftOut fill(FlowFile& bundle) override {
    for (const auto& [name, value] : attributes_.kept()) bundle.set(name, value);
    output_->finish_into(bundle);
    return {};
  }

 private:
  struct Side {
    FlowFile flowfile;
    JoinInput input;
  };

  void open(const BinMembers& members, Step& step) {
    std::optional<FlowFile> original;
    std::optional<FlowFile> enrichment;
    for (MemberCursor cursor; const std::optional<MemberCursor::Range> range = cursor.next(members);) {
      if (range->first == 0) attributes_.add(range->run->flowfiles);
      for (std::size_t index = range->first; index < range->end; ++index) {
        FlowFile member = range->run->flowfiles[index];
        const std::string role = member.get(enrichment_role_key).text();
        if (role == original_role || role == enrichment_role)
          (role == original_role ? original : enrichment) = std::move(member);
      }
    }
    if (!original || !enrichment) {
      throw Error("two flowfiles have the same {}, but neither has the {} {}", enrichment_group_key.name(),
                  enrichment_role_key.name(), original ? enrichment_role : original_role);
    }
    sides_.reserve(2);
    sides_.push_back({*original, {original_table, *settings_.original_reader, *original, step}});
    sides_.push_back({*enrichment, {enrichment_table, *settings_.enrichment_reader, *enrichment, step}});
  }

  void start(Step& step) {
    // Expressions read the enrichment's attributes, and the original's where that has none.
    FlowFile subject = sides_.back().flowfile;
    for (const auto& [name, value] : sides_.front().flowfile.attributes()) {
      if (!subject.get(name)) subject.set(name, value);
    }
    if (settings_.sql) {
      join_ = sql_join(*settings_.sql, subject, step);
    } else if (settings_.insertion_path) {
      join_ = inserting_join(sides_.front().input, sides_.back().input, settings_.insertion_path->of(subject));
    } else {
      join_ = wrapping_join(sides_.front().input, sides_.back().input);
    }
    output_ = &outputs_.open(settings_.writer->open(subject, join_->schema()));
  }

  std::unique_ptr<RecordJoin> sql_join(const QueryProperty& sql, const FlowFile& subject, Step& step) const {
    const records::RecordReader& reader = records::reader_for(*settings_.original_reader, sides_.front().flowfile);
    std::vector<sql::Table> tables;
    tables.reserve(sides_.size());
    for (const Side& side : sides_) tables.push_back({side.input.name(), &side.input.source(), side.flowfile.size()});
    return std::make_unique<SqlJoin>(sql.statement(), tables, sql.inputs_for(subject, reader.formats(), step));
  }

  std::uint64_t spent() const {
    return sides_.front().input.source().progress() + sides_.back().input.source().progress() +
           (join_ ? join_->spent() : 0);
  }

  const JoinSettings& settings_;
  MergedAttributes attributes_{MergedAttributes::Keep::common};
  std::vector<Side> sides_;  ///< the original, and then the enrichment
  std::unique_ptr<RecordJoin> join_;
  records::RecordOutputs outputs_;
  records::RecordOutput* output_ = nullptr;
};

class JoinEnrichment final : public Merger {
 public:
  explicit JoinEnrichment(Setup& setup)
      : Merger(setup, BinRules(enrichment_group_key.name(), 2, setup.duration("Timeout")), setup.relationship("joined"),
               setup.relationship("timeout")),
        settings_{setup.service<records::RecordReader>(original_reader),
                  setup.service<records::RecordReader>(enrichment_reader),
                  setup.service<records::RecordWriter>(records::record_writer_property().name)} {
    if (setup.text(join_strategy) == by_sql) {
      settings_.sql = QueryProperty(setup, sql_property, {original_table, enrichment_table});
    } else {
      warn_if_set(setup, {sql_property, default_precision, default_scale}, "Join Strategy is SQL");
    }
    if (setup.text(join_strategy) == by_inserting) {
      settings_.insertion_path.emplace(setup, insertion_path);
    } else {
      warn_if_set(setup, {insertion_path}, "Join Strategy is Insert Enrichment Fields");
    }
    if (setup.text(max_bins) != default_max_bins) {
      setup.warn(max_bins, "it has no effect, as any number of flowfiles can wait on the disk");
    }
  }

 private:
  std::unique_ptr<BundleJob> begin(const FlowFile& /*first*/, std::uint64_t /*count*/, Step& /*step*/) const override {
    return std::make_unique<JoinJob>(settings_);
  }

  JoinSettings settings_;
};

}  // namespace

Spec join_enrichment_spec() {
  const auto reader = [](const char* name, const char* summary) {
    PropertySpec property = records::record_reader_property(name);
    property.summary = summary;
    return property;
  };
  return {
      .type = "JoinEnrichment",
      .summary = "Joins the records of the two flowfiles that ForkEnrichment has made of one.",
      .details =
          "The flowfile that comes first waits on the disk for the other with the same `enrichment.group.id`. The "
          "result "
          "has the attributes that are the same on both. Expressions read the enrichment's attributes, and else the "
          "original's. See [Records](guides/records.md#joining-fetched-records).",
      .properties =
          {reader(original_reader, "Reads the flowfile whose `enrichment.role` is `ORIGINAL`."),
           reader(enrichment_reader, "Reads the one whose role is `ENRICHMENT`."),
           records::record_writer_property(),
           {.name = join_strategy,
            .summary = "How the records are paired and combined. All but `SQL` pair them by their positions.",
            .type = PropertyType::choice,
            .default_value = "Wrapper",
            .choices = {{"Wrapper"}, {by_sql}, {by_inserting}},
            .dependents = {{sql_property, by_sql, true},
                           {default_precision, by_sql, true},
                           {default_scale, by_sql, true},
                           {insertion_path, by_inserting, true}}},
           {.name = sql_property,
            .summary = "A [`SELECT`](reference/sql.md) from the tables `original` and `enrichment`. Expressions work "
                       "as in QueryRecord.",
            .default_value =
                "SELECT original.*, enrichment.* FROM original LEFT OUTER JOIN enrichment ON original.id = "
                "enrichment.id",
            .expressions = Expressions::flowfile},
           QueryProperty::precision_property("For `SQL`: the digits of a `DECIMAL` that a cast gives no size."),
           QueryProperty::scale_property(),
           {.name = insertion_path,
            .summary = "For `Insert Enrichment Fields`: the record within the original that gets the fields. If there "
                       "is none, nothing is inserted.",
            .default_value = "/",
            .expressions = Expressions::flowfile},
           {.name = max_bins,
            .summary = "Accepted for flows from NiFi. It has no effect.",
            .type = PropertyType::integer,
            .default_value = default_max_bins,
            .minimum = 1},
           {"Timeout", "How long a flowfile waits for the other.", PropertyType::duration, "10 min"}},
      .relationships = {{"joined", "A new flowfile with the result."},
                        {"original", "Both flowfiles of a pair that was joined."},
                        {.name = "timeout",
                         .summary =
                             "A flowfile whose partner has not come in time, or by the end of a run with `--once`.",
                         .counts_as_failure = true},
                        {"failure", "Both flowfiles of a pair that cannot be joined."}},
      .writes = {{"record.count", "How many records the result has."},
                 {"mime.type", "The media type of the writer's format."}},
      .example =
          R"({"Original Record Reader": "reader", "Enrichment Record Reader": "reader", "Record Writer": "writer",
                     "Join Strategy": "Insert Enrichment Fields"})",
      .create = construct<JoinEnrichment>,
      .keeps_bins = true,
      .nifi = {.old_keys = {{"dbf-default-precision", default_precision}, {"dbf-default-scale", default_scale}},
               .new_keys = {{"Maximum Number of Bins", max_bins}}},
  };
}

}  // namespace sluice::query_module
