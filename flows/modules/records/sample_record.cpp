#include <algorithm>
#include <array>
#include <bit>
#include <functional>
#include <limits>
#include <ranges>

#include <sluice/flows/modules/records/count_property.hpp>
#include <sluice/flows/modules/records/record_spool.hpp>
#include <sluice/flows/sdk/records.hpp>

namespace sluice::records_module {
namespace {

using namespace records;
using records::Record;  // and not sluice::Record

constexpr auto strategy_property = "Sampling Strategy";
constexpr auto interval_property = "Sampling Interval";
constexpr auto range_property = "Sampling Range";
constexpr auto probability_property = "Sampling Probability";
constexpr auto size_property = "Reservoir Size";
constexpr auto seed_property = "Random Seed";

enum class Strategy { interval, range, probabilistic, reservoir };

struct StrategyNames {
  Strategy strategy;
  const char* value;
  const char* display_name;
  const char* property;  ///< the one that it needs
};

constexpr auto strategies = std::to_array<StrategyNames>({
    {Strategy::interval, "interval", "Interval Sampling", interval_property},
    {Strategy::range, "range", "Range Sampling", range_property},
    {Strategy::probabilistic, "probabilistic", "Probabilistic Sampling", probability_property},
    {Strategy::reservoir, "reservoir", "Reservoir Sampling", size_property},
});

/// The generator that the documentation of java.util.Random specifies, so that a seed picks the same records as in
/// NiFi.
class JavaRandom {
 public:
  explicit JavaRandom(std::uint64_t seed) : state_(seed ^ multiplier) {}

  /// From 0 to `bound - 1`.
  std::uint64_t below(std::uint64_t bound) {
    if (bound >= range) {  // Java stops here
      const std::uint64_t high = next();
      return (high * range + next()) % bound;
    }
    if (std::has_single_bit(bound)) return bound * next() / range;
    for (;;) {
      const std::uint64_t bits = next();
      if (bits - bits % bound + bound <= range) return bits % bound;
    }
  }

 private:
  static constexpr std::uint64_t multiplier = 0x5DEECE66D;
  static constexpr std::uint64_t range = std::uint64_t{1} << 31U;

  std::uint64_t next() {
    state_ = state_ * multiplier + 11;
    return (state_ >> 17U) % range;
  }

  std::uint64_t state_;
};

/// The first and the last number of each range, sorted.
using Ranges = std::vector<std::pair<std::uint64_t, std::uint64_t>>;

/// From a text such as `3,6-8,20-`. An empty one stands for all records. Throws Error.
Ranges parse_ranges(std::string_view text) {
  const auto number = [&](std::string_view digits, std::uint64_t open_end) {
    if (trim(digits).empty()) return open_end;
    const std::optional<std::int64_t> value = parse_integer(trim(digits));
    if (!value || *value < 0) throw Error("{} is {}, and must be like 3,6-8,20-", range_property, quote(text));
    return static_cast<std::uint64_t>(*value);
  };
  Ranges ranges;
  for (const auto part : std::views::split(text.empty() ? std::string_view("-") : text, ',')) {
    const std::string_view range = trim({part.begin(), part.end()});
    if (range.empty()) continue;
    const std::size_t dash = range.find('-');
    const std::uint64_t one = number(range.substr(0, dash), 0);
    const std::uint64_t other = dash == std::string_view::npos
                                    ? one
                                    : number(range.substr(dash + 1), std::numeric_limits<std::uint64_t>::max());
    ranges.emplace_back(std::minmax(one, other));
  }
  std::ranges::sort(ranges);
  return ranges;
}

/// Says whether the record of that number is in the sample. It is asked for each in order.
using Picker = std::function<bool(std::uint64_t number)>;

struct SampleRoutes {
  Relationship success;
  Relationship original;
};

class SampleTask : public RecordTask {
 public:
  SampleTask(RecordContext& context, SampleRoutes routes)
      : output_(context.open_output(context.source().schema())), routes_(routes) {}

  Relationship finish(FlowFile& flowfile, Step& step) final {
    FlowFile sample = step.clone(flowfile);
    output_.finish_into(sample);
    step.send(sample, routes_.success);
    return routes_.original;
  }

 protected:
  void write(const Record& record) { output_.write(record); }

 private:
  RecordOutput& output_;
  SampleRoutes routes_;
};

class PickingTask final : public SampleTask {
 public:
  PickingTask(RecordContext& context, SampleRoutes routes, Picker picker)
      : SampleTask(context, routes), picker_(std::move(picker)) {}

  void take(Record& record) override {
    if (picker_(record.number)) write(record);
  }

 private:
  Picker picker_;
};

/// Vitter's algorithm R. The reservoir holds positions in a spool, and not the records themselves.
class ReservoirTask final : public SampleTask {
 public:
  ReservoirTask(RecordContext& context, SampleRoutes routes, std::uint64_t size, JavaRandom random)
      : SampleTask(context, routes), size_(size), random_(random) {}

  void take(Record& record) override {
    if (reservoir_.size() < size_) {
      reservoir_.push_back(spool_.add(record));
    } else if (const std::uint64_t slot = random_.below(record.number); slot < size_) {
      reservoir_[slot] = spool_.add(record);
    }
  }

  bool advance(RecordContext& context) override {
    is_reading_ = is_reading_ && RecordTask::advance(context);
    if (is_reading_) return true;
    if (written_ == reservoir_.size()) return false;
    write(spool_.at(reservoir_[written_++]));
    return true;
  }

 private:
  std::uint64_t size_;
  JavaRandom random_;
  RecordSpool spool_;
  std::vector<std::uint64_t> reservoir_;
  bool is_reading_ = true;
  std::size_t written_ = 0;
};

class SampleRecord final : public RecordProcessor {
 public:
  explicit SampleRecord(Setup& setup)
      : RecordProcessor(setup),
        chosen_(*std::ranges::find(strategies, std::string_view(setup.text(strategy_property)), &StrategyNames::value)),
        amount_(setup.expression(chosen_.property)),
        routes_{setup.relationship("success"), setup.relationship("original")} {
    for (const StrategyNames& other : strategies) {
      if (&other == &chosen_ || !setup.has(other.property)) continue;
      setup.warn(other.property, fmt::format("it has no effect unless {} is {}", strategy_property, other.value));
    }
    if (setup.has(seed_property)) seed_ = setup.expression(seed_property);
    if (seed_ && chosen_.strategy < Strategy::probabilistic) {
      setup.warn(seed_property,
                 fmt::format("it has no effect unless {} is probabilistic or reservoir", strategy_property));
    }
    if (!setup.has(chosen_.property)) {
      setup.refuse(chosen_.property, fmt::format("it is needed if {} is {}", strategy_property, chosen_.value));
    } else if (const std::optional<std::string_view> amount = amount_.constant()) {
      check_amount(*amount, setup);
    }
  }

 private:
  void check_amount(std::string_view amount, Setup& setup) const {
    try {
      if (chosen_.strategy == Strategy::range) parse_ranges(amount);
      if (chosen_.strategy == Strategy::probabilistic) check_percent(parse_integer(trim(amount)).value_or(0));
    } catch (const Error& error) {
      setup.refuse(chosen_.property, error.what());
    }
  }

  static void check_percent(std::uint64_t percent) {
    if (percent > 100) throw Error("{} is {}, and must be 100 or less", probability_property, percent);
  }

  JavaRandom random_for(RecordContext& context) const {
    if (!seed_) return JavaRandom(context.step().environment().random_uuid().low);
    const std::string text = seed_->text(context.flowfile());
    const std::optional<std::int64_t> seed = parse_integer(trim(text));
    if (!seed) throw Error("{} is {}, and must be a whole number", seed_property, quote(text));
    return JavaRandom(static_cast<std::uint64_t>(*seed));
  }

  Picker picker_for(RecordContext& context) const {
    if (chosen_.strategy == Strategy::range) {
      return [ranges = parse_ranges(amount_.text(context.flowfile())),
              next = std::size_t{0}](std::uint64_t number) mutable {
        while (next < ranges.size() && ranges[next].second < number) ++next;
        return next < ranges.size() && ranges[next].first <= number;
      };
    }
    const std::uint64_t amount = count_of(chosen_.property, amount_, context.flowfile(), 0);
    if (chosen_.strategy == Strategy::interval) {
      return [amount](std::uint64_t number) { return amount > 0 && number % amount == 0; };
    }
    check_percent(amount);
    return
        [amount, random = random_for(context)](std::uint64_t /*number*/) mutable { return random.below(100) < amount; };
  }

  bool allows_guessed_schema() const override { return true; }

  std::unique_ptr<RecordTask> task(RecordContext& context) const override {
    if (chosen_.strategy != Strategy::reservoir)
      return std::make_unique<PickingTask>(context, routes_, picker_for(context));
    return std::make_unique<ReservoirTask>(context, routes_, count_of(size_property, amount_, context.flowfile(), 0),
                                           random_for(context));
  }

  const StrategyNames& chosen_;
  Expression amount_;
  std::optional<Expression> seed_;
  SampleRoutes routes_;
};

}  // namespace

Spec sample_record_spec() {
  PropertySpec strategy{.name = strategy_property,
                        .summary = "How the records are chosen.",
                        .type = PropertyType::choice,
                        .default_value = "reservoir",
                        .dependents = {{seed_property, "probabilistic"}, {seed_property, "reservoir", true}}};
  for (const StrategyNames& names : strategies) {
    strategy.choices.push_back({names.value, names.display_name});
    strategy.dependents.push_back({names.property, names.value, true});
  }
  const auto number = [](const char* name, const char* summary, std::int64_t minimum) {
    return PropertySpec{.name = name,
                        .summary = summary,
                        .type = PropertyType::integer,
                        .expressions = Expressions::flowfile,
                        .minimum = minimum};
  };
  return {
      .type = "SampleRecord",
      .summary = "Takes some of a flowfile's records: every nth, those in ranges, or at random.",
      .details =
          "The records keep their order, except in a reservoir. That needs 8 bytes of memory for each of its "
          "records, and keeps those that exceed 1 MB in a temporary file.",
      .properties = {record_reader_property(),
                     record_writer_property(),
                     strategy,
                     number(interval_property,
                            "For `interval`: with 3, it takes the records 3, 6, 9 and so on. With 0, none.", 0),
                     {.name = range_property,
                      .summary = "For `range`: the numbers of the records, from 1, such as `-3,7,10-12,100-`.",
                      .expressions = Expressions::flowfile,
                      .may_be_empty = true},
                     number(probability_property,
                            "For `probabilistic`: each record's chance, as a percentage from 0 to 100.", 0),
                     number(size_property, "For `reservoir`: how many records it takes. All have the same chance.", 0),
                     number(seed_property,
                            "Makes a random sample repeatable. The same seed gives the same sample in NiFi.",
                            std::numeric_limits<std::int64_t>::min())},
      .relationships = {{"success", "The sample, even if it has no records."},
                        {"original", "The flowfile, as it came."},
                        {"failure", "A flowfile with a record that cannot be read or written."}},
      .writes = {{"record.count", "How many records the sample has."},
                 {"mime.type", "The media type of the writer's format."},
                 {"record.error.message", "On a failure: the reason."}},
      .example = R"({"Record Reader": "reader", "Record Writer": "writer", "Reservoir Size": 100})",
      .create = construct<SampleRecord>,
      .nifi = {.old_keys = {{"sample-record-interval", interval_property},
                            {"sample-record-probability", probability_property},
                            {"sample-record-random-seed", seed_property},
                            {"sample-record-range", range_property},
                            {"sample-record-reservoir", size_property},
                            {"sample-record-sampling-strategy", strategy_property}}},
  };
}

}  // namespace sluice::records_module
