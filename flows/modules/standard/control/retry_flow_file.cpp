#include <utility>

#include <sluice/flows/sdk/encoding.hpp>
#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/step.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::standard_module {
namespace {

std::optional<std::int64_t> small_integer(std::string_view text) {
  const auto number = parse_integer(trim(text));
  return number && std::in_range<std::int32_t>(*number) ? number : std::nullopt;
}

class RetryFlowFile final : public Plain {
 public:
  explicit RetryFlowFile(Setup& setup)
      : count_key_(setup.text("Retry Attribute")),
        owner_key_(count_key_.name() + ".uuid"),
        maximum_(setup.expression("Maximum Retries")),
        penalizes_(setup.boolean("Penalize Retries")),
        needs_number_(setup.boolean("Fail on Non-numerical Overwrite")),
        on_reuse_(setup.text("Reuse Mode")),
        retry_(setup.relationship("retry")),
        exceeded_(setup.relationship("retries_exceeded")) {
    for (const std::string& name : setup.dynamic_names())
      exceeded_attributes_.emplace_back(name, setup.expression(name));
  }

  Relationship process(FlowFile& flowfile, Step& step) const override {
    const AttributeValue counted = flowfile.get(count_key_);
    AttributeValue::Buffer buffer;
    const std::optional<std::int64_t> count = small_integer(counted.text(buffer));
    std::int64_t so_far = count.value_or(0);
    if (counted && !count && needs_number_) {
      return step.fail(fmt::format("{} is {}, which is no count of retries", count_key_.name(), quote(counted.text())));
    }

    Uuid::Text id_buffer;
    const std::string_view id = digest(step.name()).text(id_buffer);
    if (const AttributeValue owner = flowfile.get(owner_key_); owner && owner.text(buffer) != id) {
      const std::string clash = fmt::format(
          "another RetryFlowFile has counted in {}; give each its own Retry Attribute", quote(count_key_.name()));
      if (on_reuse_ == "fail") return step.fail(clash);
      step.log(on_reuse_ == "warn" ? LogLevel::warn : LogLevel::debug, clash);
      so_far = 0;
    }

    const Pooled<std::string> text;
    const std::string_view maximum_text = maximum_.text(flowfile, *text);
    const std::optional<std::int64_t> maximum = small_integer(maximum_text);
    if (!maximum) return step.fail(fmt::format("Maximum Retries is {}, and must be a number", quote(maximum_text)));

    if (so_far >= *maximum) {
      for (const auto& [name, value] : exceeded_attributes_) flowfile.set(name, value.text(flowfile, *text));
      flowfile.remove(count_key_);
      flowfile.remove(owner_key_);
      return exceeded_;
    }
    flowfile.set(count_key_, DecimalText(so_far + 1).view());
    flowfile.set(owner_key_, id);
    return penalizes_ ? step.penalize(retry_) : retry_;
  }

 private:
  AttributeName count_key_;
  AttributeName owner_key_;
  Expression maximum_;
  bool penalizes_;
  bool needs_number_;
  std::string on_reuse_;
  std::vector<std::pair<AttributeName, Expression>> exceeded_attributes_;
  Relationship retry_;
  Relationship exceeded_;
};

}  // namespace

Spec retry_flow_file_spec() {
  return {
      .type = "RetryFlowFile",
      .summary = "Counts a flowfile's passes through a retry loop, and routes it out of the loop after too many.",
      .details = "A processor's own `retry` setting does the same with no loop.",
      .properties =
          {{.name = "Retry Attribute",
            .summary = "The attribute that holds the count.",
            .default_value = "flowfile.retries",
            .expressions = Expressions::environment},
           {.name = "Maximum Retries",
            .summary = "How often a flowfile may go to `retry`.",
            .type = PropertyType::integer,
            .default_value = "3",
            .expressions = Expressions::flowfile,
            .minimum = 1},
           {"Penalize Retries", "Whether a flowfile that goes to `retry` is penalized for the processor's `penalty`.",
            PropertyType::boolean, "true"},
           {"Fail on Non-numerical Overwrite",
            "Whether a flowfile fails if the attribute holds something else than a count. If not, it is overwritten.",
            PropertyType::boolean, "false"},
           {.name = "Reuse Mode",
            .summary = "If the count is another RetryFlowFile's: `fail`, start again and `warn`, or just `reset` it.",
            .type = PropertyType::choice,
            .default_value = "fail",
            .choices = {{"fail", "Fail on Reuse"}, {"warn", "Warn on Reuse"}, {"reset", "Reset Reuse"}}}},
      .dynamic_properties = PropertySpec{.name = "attribute name",
                                         .summary = "Set on flowfiles that go to `retries_exceeded`.",
                                         .expressions = Expressions::flowfile,
                                         .may_be_empty = true},
      .relationships = {{.name = "retry", .summary = "Flowfiles that may be tried again.", .counts_retries = true},
                        {"retries_exceeded",
                         "Flowfiles that have used up their retries. The two attributes below are removed."},
                        {"failure",
                         "The count or the maximum is not a number, or the count belongs to another RetryFlowFile."}},
      .writes = {{"<Retry Attribute>", "The number of this retry, from 1."},
                 {"<Retry Attribute>.uuid", "Identifies the processor that counted."}},
      .example = R"({"Maximum Retries": 5, "gave.up.on": "${filename}"})",
      .create = construct<RetryFlowFile>,
      .nifi = {.old_keys = {{"maximum-retries", "Maximum Retries"},
                            {"penalize-retries", "Penalize Retries"},
                            {"retry-attribute", "Retry Attribute"},
                            {"reuse-mode", "Reuse Mode"}},
               .new_keys = {{"Fail on Nonnumerical Overwrite", "Fail on Non-numerical Overwrite"}}},
  };
}

}  // namespace sluice::standard_module
