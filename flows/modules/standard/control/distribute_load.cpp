#include <mutex>

#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice::standard_module {
namespace {

constexpr auto way_count = "Number of Relationships";
constexpr auto strategy = "Distribution Strategy";
constexpr std::int64_t max_ways = 10'000;

constexpr AttributeKey way_key{"distribute.load.relationship"};

class DistributeLoad final : public Plain {
 public:
  explicit DistributeLoad(Setup& setup)
      : skips_full_(setup.text(strategy) != "round robin"), takes_turns_(setup.text(strategy) != "overflow") {
    const std::int64_t count = setup.integer(way_count);
    if (count > max_ways) {
      setup.refuse(way_count, fmt::format("it may be at most {}", max_ways));
      return;
    }
    for (std::int64_t number = 1; number <= count; ++number) {
      ways_.push_back({std::to_string(number), setup.relationship(std::to_string(number))});
    }
    for (const std::string& name : setup.dynamic_names()) {
      const std::int64_t number = parse_integer(name).value_or(0);
      if (number >= 1 && number <= count) {
        ways_[static_cast<std::size_t>(number - 1)].weight = setup.integer(name);
      } else {
        setup.refuse(name, fmt::format("a weight must be named after a relationship, from 1 to {}", count));
      }
    }
  }

  Relationship process(FlowFile& flowfile, Step& step) const override {
    // The turn is outside the flowfile, so one call must not stand for its siblings.
    step.environment();
    const Way& way = pick(step);
    flowfile.set(way_key, way.name);
    return way.relationship;
  }

  bool picks_by_room() const override { return skips_full_; }

 private:
  struct Way {
    std::string name;
    Relationship relationship;
    std::int64_t weight = 1;
  };

  const Way& pick(Step& step) const {
    const std::scoped_lock lock(mutex_);
    if (!takes_turns_) turn_ = 0;
    for (std::size_t tried = 0; skips_full_ && tried < ways_.size(); ++tried) {
      if (step.room_in(ways_[turn_].relationship) > 0) break;
      pass_turn();
    }
    const Way& way = ways_[turn_];
    if (takes_turns_ && ++sent_in_turn_ == way.weight) pass_turn();
    return way;
  }

  void pass_turn() const {
    turn_ = (turn_ + 1) % ways_.size();
    sent_in_turn_ = 0;
  }

  bool skips_full_;
  bool takes_turns_;
  std::vector<Way> ways_;

  mutable std::mutex mutex_;
  mutable std::size_t turn_ = 0;
  mutable std::int64_t sent_in_turn_ = 0;
};

}  // namespace

Spec distribute_load_spec() {
  return {
      .type = "DistributeLoad",
      .summary = "Deals flowfiles out to relationships that are numbered from 1.",
      .details = "After a restart, the turns begin again at `1`.",
      .properties = {{.name = way_count,
                      .summary = "How many relationships there are, up to 10,000.",
                      .type = PropertyType::integer,
                      .default_value = "1",
                      .minimum = 1},
                     {.name = strategy,
                      .summary = "`round robin` takes turns, and waits while any queue is full. `next available` "
                                 "passes over full queues. `overflow` takes the lowest number that has room.",
                      .type = PropertyType::choice,
                      .default_value = "round robin",
                      .choices = {{"round robin"}, {"next available"}, {"overflow"}}}},
      .dynamic_properties = PropertySpec{.name = "relationship number",
                                         .summary = "How many flowfiles it gets at each of its turns, if not one.",
                                         .type = PropertyType::integer,
                                         .minimum = 1},
      .relationships = {{"1", "Its share of the flowfiles. So for `2`, `3` and the rest."}},
      .writes = {{std::string(way_key.name()), "The relationship that the flowfile took."}},
      .example = R"({"Number of Relationships": 3, "Distribution Strategy": "next available", "1": 2})",
      .create = construct<DistributeLoad>,
  };
}

}  // namespace sluice::standard_module
