#include <sluice/flows/sdk/counters.hpp>
#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/step.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::standard_module {
namespace {

class UpdateCounter final : public Plain {
 public:
  explicit UpdateCounter(Setup& setup)
      : name_(setup.expression("Counter Name")),
        delta_(setup.expression("Delta")),
        success_(setup.relationship("success")) {}

  Relationship process(FlowFile& flowfile, Step& step) const override {
    const Pooled<std::string> buffer;
    const std::string_view text = delta_.text(flowfile, *buffer);
    const std::optional<std::int64_t> delta = parse_integer(trim(text));
    if (!delta) throw Error("Delta is {}, and must be a whole number", quote(text));
    add_to_counter(step.state(), name_.text(flowfile, *buffer), *delta);
    return success_;
  }

  bool keeps_state() const override { return true; }
  bool shares_state() const override { return true; }

 private:
  Expression name_;
  Expression delta_;
  Relationship success_;
};

}  // namespace

Spec update_counter_spec() {
  return {
      .type = "UpdateCounter",
      .summary = "Adds to a named counter, which `sluice counters` shows.",
      .details =
          "All processors of a flow share the counters. The sum and the flowfile's move are one commit, so each "
          "flowfile counts once through any crash, and a restart keeps the counts.",
      .properties = {{.name = "Counter Name",
                      .summary = "The counter to add to. It starts at 0.",
                      .required = true,
                      .expressions = Expressions::flowfile},
                     {.name = "Delta",
                      .summary = "What to add. It may be negative.",
                      .type = PropertyType::integer,
                      .default_value = "1",
                      .expressions = Expressions::flowfile}},
      .relationships = {{"success", "Flowfiles that were counted."}},
      .example = R"({"Counter Name": "bytes from ${source}", "Delta": "${fileSize}"})",
      .create = construct<UpdateCounter>,
  };
}

}  // namespace sluice::standard_module
