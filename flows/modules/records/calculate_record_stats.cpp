#include <algorithm>
#include <unordered_map>

#include <sluice/flows/modules/records/count_property.hpp>
#include <sluice/flows/sdk/records.hpp>
#include <sluice/flows/sdk/records/reader_selector.hpp>
#include <sluice/flows/sdk/records/record_path_property.hpp>
#include <sluice/flows/sdk/records/record_processor.hpp>

namespace sluice::records_module {
namespace {

using namespace records;
using records::Record;  // and not sluice::Record

constexpr auto stats_limit = "record-stats-limit";

constexpr ByteSize max_tally_size = mebibytes(256);
constexpr std::size_t bytes_for_each_value = 80;

struct StatsSettings {
  std::vector<RecordPathProperty> stats;
  Expression limit;
  Relationship success;
};

/// The counts for some records.
struct Tally {
  explicit Tally(std::size_t paths) : totals(paths) {}

  void add(const std::string& value, std::uint64_t count) {
    std::uint64_t& total = counts[value];
    if (total == 0) bytes += value.size() + bytes_for_each_value;
    total += count;
  }

  std::vector<std::uint64_t> totals;
  std::unordered_map<std::string, std::uint64_t> counts;
  std::uint64_t records = 0;
  std::size_t bytes = 0;
  std::string key;
  std::string buffer;
};

class StatsTask final : public RecordTask {
 public:
  StatsTask(RecordContext& context, const StatsSettings& settings, const ValueFormats& formats)
      : settings_(settings),
        formats_(formats),
        paths_(record_paths_of(settings.stats, context.flowfile())),
        type_(record_type(context.source().schema())),
        limit_(count_of(stats_limit, settings.limit, context.flowfile(), 1)),
        tally_(paths_.size()) {
    std::vector<std::string> names;
    for (const RecordPath& path : paths_) {
      if (std::optional<std::string> name = path.top_field()) names.push_back(std::move(*name));
    }
    if (names.size() == paths_.size()) context.source().select_fields(names);
  }

  void take(Record& record) override { count(record, tally_); }
  std::unique_ptr<PieceConsumer> piece_consumer() override { return std::make_unique<Piece>(*this); }

  Relationship finish(FlowFile& flowfile, Step& /*step*/) override {
    std::vector<std::pair<std::string_view, std::uint64_t>> top(tally_.counts.begin(), tally_.counts.end());
    const auto last = top.begin() + static_cast<std::ptrdiff_t>(std::min(limit_, top.size()));
    std::partial_sort(top.begin(), last, top.end(), [](const auto& one, const auto& other) {
      return one.second != other.second ? one.second > other.second : one.first < other.first;
    });
    top.erase(last, top.end());
    for (std::size_t index = 0; index < tally_.totals.size(); ++index) {
      if (tally_.totals[index] > 0) top.emplace_back(settings_.stats[index].name(), tally_.totals[index]);
    }
    for (const auto& [key, count] : top) flowfile.set(fmt::format("recordStats.{}", key), std::to_string(count));
    flowfile.set("record.count", std::to_string(tally_.records));
    return settings_.success;
  }

 private:
  class Piece final : public PieceConsumer {
   public:
    explicit Piece(StatsTask& task) : task_(task), tally_(task.paths_.size()) {}

    void take(Record& record) override { task_.count(record, tally_); }
    std::size_t held_bytes() const override { return tally_.bytes; }

    bool commit() override {
      Tally& whole = task_.tally_;
      if (whole.bytes + tally_.bytes > max_tally_size.bytes) return false;
      whole.records += tally_.records;
      for (std::size_t index = 0; index < whole.totals.size(); ++index) whole.totals[index] += tally_.totals[index];
      for (const auto& [key, count] : tally_.counts) whole.add(key, count);
      return true;
    }

   private:
    StatsTask& task_;
    Tally tally_;
  };

  void count(Record& record, Tally& tally) const {
    ++tally.records;
    const PathSubject subject(record.fields, &type_, record.arena);
    for (std::size_t index = 0; index < paths_.size(); ++index) {
      for (const Match* match : paths_[index].find(subject)) {
        const bool is_null = match->value.is_null();
        tally.totals[index] += is_null ? 0 : 1;
        tally.key.assign(settings_.stats[index].name()).append(".");
        tally.key += is_null ? "<null>" : records::to_text(with_plain_boolean(match->value), formats_, tally.buffer);
        tally.add(tally.key, 1);
        if (tally.bytes > max_tally_size.bytes) {
          throw Error("{} has so many different values that their counts take more than {}: narrow its RecordPath",
                      quote(settings_.stats[index].name()), to_text(max_tally_size));
        }
      }
    }
  }

  const StatsSettings& settings_;
  const ValueFormats& formats_;
  std::vector<RecordPath> paths_;
  Type type_;
  std::size_t limit_;
  Tally tally_;
};

class CalculateRecordStats final : public RecordProcessor {
 public:
  explicit CalculateRecordStats(Setup& setup)
      : RecordProcessor(setup),
        settings_{RecordPathProperty::dynamic(setup, true), setup.expression(stats_limit),
                  setup.relationship("success")} {}

 private:
  std::unique_ptr<RecordTask> task(RecordContext& context) const override {
    return std::make_unique<StatsTask>(context, settings_, reader_for(reader(), context.flowfile()).formats());
  }

  bool allows_guessed_schema() const override { return true; }

  StatsSettings settings_;
};

}  // namespace

Spec calculate_record_stats_spec() {
  return {
      .type = "CalculateRecordStats",
      .summary =
          "Counts a flowfile's records, and how often each value occurs at some "
          "[RecordPaths](reference/record-path.md).",
      .details = fmt::format("The counts are kept in memory, up to {}: about two million different values.",
                             to_text(max_tally_size)),
      .properties = {record_reader_property(),
                     {.name = stats_limit,
                      .summary = "How many of the commonest values, over all paths, get an attribute.",
                      .type = PropertyType::integer,
                      .default_value = "10",
                      .expressions = Expressions::flowfile,
                      .minimum = 1}},
      .dynamic_properties = PropertySpec{.name = "a name",
                                         .summary = "A RecordPath whose values are counted.",
                                         .expressions = Expressions::flowfile},
      .relationships = {{"success", "The flowfile, with the counts."},
                        {"failure", "A flowfile with a record that cannot be read."}},
      .writes = {{"record.count", "How many records it has."},
                 {"recordStats.<name>", "How many values the path found, without nulls."},
                 {"recordStats.<name>.<value>", "How often it found that value. A null is `<null>`."},
                 {"record.error.message", "On a failure: the reason."}},
      .example = R"({"Record Reader": "reader", "city": "/city"})",
      .create = construct<CalculateRecordStats>,
      .nifi = {.old_keys = {{"record-stats-reader", "Record Reader"}},
               .new_keys = {{"Record Stats Limit", "record-stats-limit"}}},
  };
}

}  // namespace sluice::records_module
