#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice::standard_module {
namespace {

constexpr auto strategy = "Routing Strategy";
constexpr auto by_name = "Route to Property name";
constexpr auto if_all = "Route to 'match' if all match";
constexpr auto if_any = "Route to 'match' if any matches";

constexpr AttributeKey route_key{"RouteOnAttribute.Route"};

class RouteOnAttribute final : public Plain {
 public:
  explicit RouteOnAttribute(Setup& setup) : unmatched_(setup, "unmatched") {
    const bool has_own_routes = setup.text(strategy) == by_name;
    for (const std::string& name : setup.dynamic_names()) {
      rules_.push_back({setup.expression(name), Route(setup, has_own_routes ? name : "matched")});
    }
    if (has_own_routes) return;
    matched_.emplace(setup, "matched");
    matches_needed_ = setup.text(strategy) == if_all ? rules_.size() : 1;
  }

  Relationship process(FlowFile& flowfile, Step& step) const override {
    return (matched_ ? by_count(flowfile) : by_each_rule(flowfile, step)).mark(flowfile);
  }

 private:
  struct Route {
    Route(Setup& setup, const std::string& name) : name(name), relationship(setup.relationship(name)) {}

    Relationship mark(FlowFile& flowfile) const {
      flowfile.set(route_key, name);
      return relationship;
    }

    std::string name;
    Relationship relationship;
  };

  struct Rule {
    Expression condition;
    Route route;
  };

  const Route& by_count(const FlowFile& flowfile) const {
    std::size_t matches = 0;
    for (const Rule& rule : rules_) matches += rule.condition.test(flowfile) ? 1 : 0;
    return matches >= matches_needed_ ? *matched_ : unmatched_;
  }

  /// The flowfile itself takes the first route that matches, and clones take the others.
  const Route& by_each_rule(const FlowFile& flowfile, Step& step) const {
    const Route* first = nullptr;
    for (const Rule& rule : rules_) {
      if (!rule.condition.test(flowfile)) continue;
      if (first == nullptr) {
        first = &rule.route;
      } else {
        FlowFile clone = step.clone(flowfile);
        step.send(clone, rule.route.mark(clone));
      }
    }
    return first != nullptr ? *first : unmatched_;
  }

  std::vector<Rule> rules_;
  Route unmatched_;
  std::optional<Route> matched_;
  std::size_t matches_needed_ = 0;
};

}  // namespace

Spec route_on_attribute_spec() {
  return {
      .type = "RouteOnAttribute",
      .summary = "Chooses where each flowfile goes by conditions on its attributes.",
      .details =
          "When routing by name, a flowfile that meets several conditions takes the first of them in the order of the "
          "flow, and a clone with a `uuid` of its own takes each of the others.",
      .properties = {{.name = strategy,
                      .summary = "Whether each condition is a relationship, or all or any of them decide on `matched`.",
                      .type = PropertyType::choice,
                      .default_value = by_name,
                      .choices = {{by_name},
                                  {if_all, "Route to 'matched' if all match"},
                                  {if_any, "Route to 'matched' if any matches"}}}},
      .dynamic_properties = PropertySpec{.name = "relationship name",
                                         .summary = "A condition: one expression that gives true or false.",
                                         .type = PropertyType::condition,
                                         .expressions = Expressions::flowfile},
      .relationships = {{"unmatched", "Flowfiles that take no other relationship."},
                        {"matched", "Flowfiles that meet all or any of the conditions, under those strategies.", true}},
      .writes = {{std::string(route_key.name()), "The relationship that the flowfile took."}},
      .example = R"({"large": "${fileSize:gt(1000000)}", "csv": "${filename:endsWith('.csv')}"})",
      .create = construct<RouteOnAttribute>,
  };
}

}  // namespace sluice::standard_module
