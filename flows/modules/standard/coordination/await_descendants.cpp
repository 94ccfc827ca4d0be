#include <sstream>

#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/step.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::standard_module {
namespace {

class AwaitDescendants final : public Plain {
 public:
  explicit AwaitDescendants(Setup& setup)
      : timeout_(setup.duration("Expiration Duration")), work_(setup.relationship("work")) {
    std::istringstream list(setup.text("Ignored Failures"));
    for (std::string name; std::getline(list, name, ',');) {
      if (!trim(name).empty()) ignored_.emplace_back(trim(name));
    }
  }

  Relationship process(FlowFile& flowfile, Step& step) const override {
    return step.await(step.clone(flowfile), work_, timeout_);
  }

  bool awaits_descendants() const override { return true; }
  std::vector<std::string> ignored_failures() const override { return ignored_; }

 private:
  Duration timeout_;
  Relationship work_;
  std::vector<std::string> ignored_;
};

}  // namespace

Spec await_descendants_spec() {
  return {
      .type = "AwaitDescendants",
      .summary =
          "Sends a copy of each flowfile to `work`, and holds the flowfile until all descendants of the copy have "
          "ended.",
      .details =
          "The engine follows the copy through splits, clones, filters, retries and merges, so there is no identifier, "
          "target or Notify to get right. It nests. A bundle descends from all of its members. NiFi has no such "
          "processor. [Waiting](guides/waiting.md) has the rules.",
      .properties =
          {{.name = "Expiration Duration",
            .summary = "How long a flowfile waits before it goes to `expired`. Its descendants go on.",
            .type = PropertyType::duration,
            .default_value = "7 days"},
           {.name = "Ignored Failures",
            .summary =
                "Failure relationships that are ordinary branches of the work, separated by commas. Each is "
                "`processor.relationship`, or `processor` for all of its own. A dead letter is a failure all the same.",
            .names_failures = true}},
      .relationships =
          {{"work", "The copy."},
           {"success", "All descendants have ended, and none has failed."},
           {"failure",
            "All have ended, and at least one has failed: it took `failure`, `expired` or the like and did not pass "
            "that processor later, or it became a dead letter, expired in a queue or was purged."},
           {"expired", "Some were still under way when the time ran out."}},
      .writes = {{"descendants.<processor>.<relationship>", "How many descendants ended there."},
                 {"descendants.<processor>.<relationship>.record.count",
                  "The sum of their `record.count`, if any had one."},
                 {"descendants.failure.reason",
                  "Why the first descendant to fail did so. `descendants.failure.processor` and "
                  "`descendants.failure.relationship` say where."},
                 {"descendants.stragglers",
                  "On expiry, where the remaining descendants are, as `3 in queue a -> b, 1 parked by w`."}},
      .example = R"({"Expiration Duration": "1 hour"})",
      .create = construct<AwaitDescendants>,
  };
}

}  // namespace sluice::standard_module
