#include <mutex>

#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice::standard_module {
namespace {

constexpr auto route_count = "Number of Relationships";
constexpr auto strategy = "Distribution Strategy";
constexpr std::int64_t max_routes = 10'000;

constexpr AttributeKey route_key{"distribute.load.relationship"};

class DistributeLoad final : public Plain {
 public:
  explicit DistributeLoad(Setup& setup)
      : skips_full_(setup.text(strategy) != "round robin"), takes_turns_(setup.text(strategy) != "overflow") {
    const std::int64_t count = setup.integer(route_count);
    if (count > max_routes) {
      setup.refuse(route_count, fmt::format("it may be at most {}", max_routes));
      return;
    }
    for (std::int64_t number = 1; number <= count; ++number) {
      routes_.push_back({std::to_string(number), setup.relationship(std::to_string(number))});
    }
    for (const std::string& name : setup.dynamic_names()) {
      const std::int64_t number = parse_integer(name).value_or(0);
      if (number >= 1 && number <= count) {
        routes_[static_cast<std::size_t>(number - 1)].weight = setup.integer(name);
      } else {
        setup.refuse(name, fmt::format("a weight must be named after a relationship, from 1 to {}", count));
      }
    }
  }

  Relationship process(FlowFile& flowfile, Step& step) const override {
    // The rotation is state outside the flowfile, so one call must not stand for its siblings.
    step.environment();
    announce_ordered_effect();
    const Route& route = pick(step);
    flowfile.set(route_key, route.name);
    return route.relationship;
  }

  bool picks_by_room() const override { return skips_full_; }

 private:
  struct Route {
    std::string name;
    Relationship relationship;
    std::int64_t weight = 1;
  };

  const Route& pick(Step& step) const {
    const std::scoped_lock lock(mutex_);
    if (!takes_turns_) turn_ = 0;
    for (std::size_t tried = 0; skips_full_ && tried < routes_.size(); ++tried) {
      if (step.room_in(routes_[turn_].relationship) > 0) break;
      pass_turn();
    }
    const Route& route = routes_[turn_];
    if (takes_turns_ && ++sent_in_turn_ == route.weight) pass_turn();
    return route;
  }

  void pass_turn() const {
    turn_ = (turn_ + 1) % routes_.size();
    sent_in_turn_ = 0;
  }

  bool skips_full_;
  bool takes_turns_;
  std::vector<Route> routes_;

  mutable std::mutex mutex_;
  mutable std::size_t turn_ = 0;
  mutable std::int64_t sent_in_turn_ = 0;
};

}  // namespace

Spec distribute_load_spec() {
  return {
      .type = "DistributeLoad",
      .summary = "Distributes flowfiles over relationships that are numbered from 1.",
      .details = "After a restart, the rotation begins again at `1`.",
      .properties = {{.name = route_count,
                      .summary = "How many relationships there are, up to 10,000.",
                      .type = PropertyType::integer,
                      .default_value = "1",
                      .minimum = 1},
                     {.name = strategy,
                      .summary = "`round robin` takes turns, and waits while any queue is full. `next available` skips "
                                 "full queues. `overflow` takes the lowest number that has room.",
                      .type = PropertyType::choice,
                      .default_value = "round robin",
                      .choices = {{"round robin"}, {"next available"}, {"overflow"}}}},
      .dynamic_properties =
          PropertySpec{.name = "relationship number",
                       .summary = "The relationship's weight: how many flowfiles in a row it gets. By default, one.",
                       .type = PropertyType::integer,
                       .minimum = 1},
      .relationships = {{"1", "Its share of the flowfiles. `2`, `3` and the rest are alike."}},
      .writes = {{std::string(route_key.name()), "The relationship that the flowfile took."}},
      .example = R"({"Number of Relationships": 3, "Distribution Strategy": "next available", "1": 2})",
      .create = construct<DistributeLoad>,
  };
}

}  // namespace sluice::standard_module
