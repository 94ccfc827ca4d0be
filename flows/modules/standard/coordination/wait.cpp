#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/step.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::standard_module {
namespace {

class Wait final : public Parking {
 public:
  explicit Wait(Setup& setup)
      : identifier_(setup.expression("Release Signal Identifier")),
        target_(setup.expression("Target Signal Count")),
        counter_(setup.expression("Signal Counter Name")),
        releasable_(setup.expression("Releasable FlowFile Count")),
        template_{.signal = {.space = setup.text("Distributed Cache Service")},
                  .target = parse_integer(target_.constant().value_or("")).value_or(-1),
                  .releasable = parse_integer(releasable_.constant().value_or("")).value_or(-1),
                  .own_fragments = target_.sole_attribute() == "fragment.count",
                  .replace_attributes = setup.text("Attribute Copy Mode") == "replace",
                  .patience = setup.duration("Expiration Duration")},
        per_turn_(static_cast<std::size_t>(setup.integer("Wait Buffer Count"))),
        throttles_(setup.text("Wait Mode") == "keep") {
    if (setup.given("Wait Penalty Duration")) {
      setup.warn("Wait Penalty Duration", "it has no effect, since no signal can hold up another: remove it");
    }
  }

  Relationship process(FlowFile& flowfile, Step& step) const override {
    Waiter waiter = template_;
    waiter.signal.id = identifier_.text(flowfile);
    if (trim(waiter.signal.id).empty()) {
      return step.fail(fmt::format("Release Signal Identifier {} is empty", identifier_.source()));
    }
    for (const auto& [name, expression, result] : {std::tuple{"Target Signal Count", &target_, &waiter.target},
                                                   {"Releasable FlowFile Count", &releasable_, &waiter.releasable}}) {
      if (*result >= 0) continue;
      const std::string text = expression->text(flowfile);
      *result = parse_integer(text).value_or(-1);
      if (*result < 0) return step.fail(fmt::format("{} is '{}', and must be a whole number from 0", name, text));
    }
    // A target that only happens to be 0, as for an empty file, must not take what others have counted.
    if (waiter.target == 0 && !target_.constant()) waiter.releasable = 0;
    waiter.counter = counter_.text(flowfile);
    return step.park(std::move(waiter));
  }

  SignalClaim claim() const override {
    return {template_.signal.space,
            std::string(identifier_.constant().value_or(identifier_.source())),
            std::optional<std::string>(counter_.constant()),
            template_.own_fragments,
            identifier_.constant().has_value(),
            parse_integer(releasable_.constant().value_or("0")) == 0};
  }
  bool throttles() const override { return throttles_; }
  std::size_t flowfiles_per_turn() const override { return per_turn_; }

 private:
  Expression identifier_;
  Expression target_;
  Expression counter_;
  Expression releasable_;
  Waiter template_;  ///< with -1 for a count that is not fixed
  std::size_t per_turn_;
  bool throttles_;
};

}  // namespace

Spec wait_spec() {
  return {
      .type = "Wait",
      .summary = "Holds each flowfile until Notify has raised its signal to a target count.",
      .details =
          "A held flowfile is parked on disk and costs nothing until its own signal changes. Waiters on one signal "
          "leave in the order in which they came. With `${fragment.count}` as the target, fragments that the same "
          "splitter cut from another flowfile do not count, so two files of one name do not mix, and each of its own "
          "fragments counts once. [Waiting](guides/waiting.md) has the rules.",
      .properties =
          {{.name = "Release Signal Identifier",
            .summary = "The signal to wait on.",
            .required = true,
            .expressions = Expressions::flowfile},
           {.name = "Target Signal Count",
            .summary = "The count that releases the flowfile. With 0 it does not wait, and a fixed 0 takes the "
                       "counters that it reads.",
            .type = PropertyType::integer,
            .default_value = "1",
            .expressions = Expressions::flowfile,
            .minimum = 0},
           {.name = "Signal Counter Name",
            .summary = "The counter that must reach the target. Unset, it is the sum of all counters.",
            .expressions = Expressions::flowfile},
           {.name = "Wait Buffer Count",
            .summary = "How many flowfiles each scheduled run takes, if the processor has `every`. Otherwise it takes "
                       "all that are ready.",
            .type = PropertyType::integer,
            .default_value = "1",
            .minimum = 1},
           {.name = "Releasable FlowFile Count",
            .summary = "Flowfiles that leave each time the target is taken off the counter. With 0 the signal is a "
                       "gate: nothing is taken off, and all pass while the target is met.",
            .type = PropertyType::integer,
            .default_value = "1",
            .expressions = Expressions::flowfile,
            .minimum = 0},
           {.name = "Expiration Duration",
            .summary = "How long a flowfile waits before it goes to `expired`.",
            .type = PropertyType::duration,
            .default_value = "10 min"},
           {.name = "Distributed Cache Service",
            .summary = "No service is needed. A name given here is a namespace: only processors with the same name "
                       "share signals."},
           {.name = "Attribute Copy Mode",
            .summary = "Which value stays when the flowfile and the signal both have an attribute.",
            .type = PropertyType::choice,
            .default_value = "keeporiginal",
            .choices = {{"replace", "Replace if present"}, {"keeporiginal", "Keep original"}}},
           {.name = "Wait Mode",
            .summary = "With `keep`, held flowfiles still count against the queue that they came from, which slows its "
                       "producer for as long as anything else in the flow can move.",
            .type = PropertyType::choice,
            .default_value = "wait",
            .choices = {{"wait", "Transfer to wait relationship"}, {"keep", "Keep in the upstream connection"}}},
           {.name = "Wait Penalty Duration",
            .summary = "Has no effect, since one signal's waiters never delay another's. Setting it gives a warning.",
            .type = PropertyType::duration}},
      .relationships =
          {{"success", "The target was met."},
           {"wait", "The target is not met yet. If this is unconnected or loops back, the flowfile is parked instead."},
           {"expired", "The target was not met within `Expiration Duration`."},
           {"failure", "The identifier is empty, or a count is not a whole number."}},
      .writes = {{"wait.counter.<name>", "Each counter as it stood, and their sum as `wait.counter.total`."},
                 {"wait.start.timestamp", "When this wait began, in milliseconds since 1970."},
                 {"wait.duration.millis", "How long the wait lasted, in milliseconds."},
                 {"wait.missing.fragments",
                  "On expiry with `${fragment.count}` as the target, the fragments that sent nothing, as `3, 7-9`."}},
      .example =
          R"({"Release Signal Identifier": "${fragment.identifier}", "Target Signal Count": "${fragment.count}"})",
      .create = construct<Wait>,
      .nifi = {.old_keys = {{"release-signal-id", "Release Signal Identifier"}}},
  };
}

}  // namespace sluice::standard_module
