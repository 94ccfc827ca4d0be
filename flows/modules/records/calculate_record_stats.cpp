#include <algorithm>
#include <unordered_map>

#include <sluice/flows/modules/records/count_property.hpp>
#include <sluice/flows/sdk/records.hpp>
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

class StatsTask final : public RecordTask {
 public:
  StatsTask(RecordContext& context, const StatsSettings& settings, const ValueFormats& formats)
      : settings_(settings),
        formats_(formats),
        paths_(record_paths_of(settings.stats, context.flowfile())),
        type_(record_type(context.source().schema())),
        limit_(count_of(stats_limit, settings.limit, context.flowfile(), 1)),
        totals_(paths_.size()) {}

  void take(Record& record) override {
    ++records_;
    const PathSubject subject(record.fields, &type_, record.arena);
    for (std::size_t index = 0; index < paths_.size(); ++index) {
      for (const Match* match : paths_[index].find(subject)) {
        const bool is_null = match->value.is_null();
        totals_[index] += is_null ? 0 : 1;
        key_.assign(settings_.stats[index].name()).append(".");
        key_ += is_null ? "<null>" : records::to_text(with_plain_boolean(match->value), formats_, buffer_);
        if (++counts_[key_] == 1) bytes_ += key_.size() + bytes_for_each_value;
        if (bytes_ > max_tally_size.bytes) {
          throw Error("{} has so many different values that their counts take more than {}: narrow its RecordPath",
                      quote(settings_.stats[index].name()), to_text(max_tally_size));
        }
      }
    }
  }

  Relationship finish(FlowFile& flowfile, Step& /*step*/) override {
    std::vector<std::pair<std::string_view, std::uint64_t>> top(counts_.begin(), counts_.end());
    const auto last = top.begin() + static_cast<std::ptrdiff_t>(std::min(limit_, top.size()));
    std::partial_sort(top.begin(), last, top.end(), [](const auto& one, const auto& other) {
      return one.second != other.second ? one.second > other.second : one.first < other.first;
    });
    top.erase(last, top.end());
    for (std::size_t index = 0; index < totals_.size(); ++index) {
      if (totals_[index] > 0) top.emplace_back(settings_.stats[index].name(), totals_[index]);
    }
    for (const auto& [key, count] : top) flowfile.set(fmt::format("recordStats.{}", key), std::to_string(count));
    flowfile.set("record.count", std::to_string(records_));
    return settings_.success;
  }

 private:
  const StatsSettings& settings_;
  const ValueFormats& formats_;
  std::vector<RecordPath> paths_;
  Type type_;
  std::size_t limit_;
  std::vector<std::uint64_t> totals_;
  std::unordered_map<std::string, std::uint64_t> counts_;
  std::uint64_t records_ = 0;
  std::size_t bytes_ = 0;
  std::string key_;
  std::string buffer_;
};

class CalculateRecordStats final : public RecordProcessor {
 public:
  explicit CalculateRecordStats(Setup& setup)
      : RecordProcessor(setup),
        settings_{RecordPathProperty::dynamic(setup, true), setup.expression(stats_limit),
                  setup.relationship("success")} {}

 private:
  std::unique_ptr<RecordTask> task(RecordContext& context) const override {
    return std::make_unique<StatsTask>(context, settings_, reader().formats());
  }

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
