// The block of a random flow with a Triggered processor, which comes to each flowfile by a random way.

#include <algorithm>
#include <utility>

#include "tests/actors/simulation/random_flow.hpp"
#include "tests/support/triggered_type.hpp"

namespace sluice::testing {
namespace {

bool is_faulty(std::size_t size) { return size % 7 == 3; }
bool is_removed(std::size_t size) { return size % 11 == 5; }

// NOLINTNEXTLINE(bugprone-random-generator-seed): each run seeds it
class ErraticTask {
 public:
  void operator()(TriggerRun& run, Step& step) {
    random_.seed(step.environment().random_uuid().low);
    std::vector<InputId> ids = held_;
    for (InputId id = run.first_input(); id < run.end_of_inputs(); ++id) ids.push_back(id);
    if (random_() % 2 == 0) std::ranges::shuffle(ids, random_);

    const bool may_hold = step.name().starts_with("Holding");
    std::vector<InputId> to_hold;
    for (const InputId id : ids) {
      if (may_hold && random_() % 3 == 0) {
        to_hold.push_back(id);
        if (random_() % 2 == 0) written_[id] = step.store(run.read(id));
      } else if (step.room() > 0 && random_() % 6 != 0) {
        take(run, step, id);
      }
    }
    run.commit();
    std::erase_if(written_, [&](const auto& entry) { return std::ranges::count(to_hold, entry.first) == 0; });
    run.hold(held_ = to_hold, !written_.empty());
    // A single pass does not wait for the timer that would ask after the held flowfiles.
    if (!held_.empty() || random_() % 5 == 0) run.await_sync();
  }

 private:
  void take(TriggerRun& run, Step& step, InputId id) {
    using Kind = Destination::Kind;
    const std::string content(run.read(id));
    const bool is_penalized = random_() % 5 == 0;
    const Destination success{.relationship = TriggeredType::success.relationship, .is_penalized = is_penalized};
    if (random_() % 6 == 0) {
      run.take(id, {.kind = random_() % 2 == 0 ? Kind::requeued : Kind::rolled_back, .is_penalized = is_penalized});
    } else if (is_faulty(content.size())) {
      run.commit();
      run.take(id, success).set("trail", "lost");
      run.fault({&id, 1}, "it is faulty");
    } else if (is_removed(content.size())) {
      run.take(id, {.kind = Kind::removed});
    } else {
      const bool is_replaced = random_() % 3 == 0;
      FlowFile& output = is_replaced ? run.create({&id, 1}, success) : run.take(id, success);
      output.set("trail", run.input(id).get("trail").text() + "T");
      if (is_replaced || random_() % 2 == 0)
        output.set_content(written_.contains(id) ? written_.at(id) : step.store(content));
      if (is_replaced) run.take(id, {.kind = Kind::removed});
    }
    if (random_() % 2 == 0) run.commit();
  }

  std::minstd_rand random_;
  std::vector<InputId> held_;
  std::map<InputId, Content> written_;  ///< in an earlier run, for held inputs
};

}  // namespace

Catalog RandomFlow::catalog() { return TriggeredType{.trigger = ErraticTask(), .limits = {.count = 5}}.catalog(); }

RandomFlow::Block RandomFlow::triggered() {
  std::string name = add("Triggered");
  Json& processor = processors_.items.back();
  if (last_tasks_ == 1) name = processor.key = "Holding" + name;
  processor.add("penalty", "20 ms");
  if (below(3) == 0) processor.add("retry", Json::object({{"on", "success"}, {"attempts", 1}, {"backoff", "20 ms"}}));
  return {name, {{name, "success"}}, [](const Item& item, Results& results) {
            if (is_faulty(item.content.size())) {
              results.dead.push_back(item);
            } else if (!is_removed(item.content.size())) {
              results.passed.push_back(item.with_trail("T"));
            }
          }};
}

}  // namespace sluice::testing
