#include <utility>

#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/step.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::standard_module {
namespace {

constexpr AttributeKey notified_key{"notified"};

class Notify final : public Plain {
 public:
  explicit Notify(Setup& setup)
      : space_(setup.text("Distributed Cache Service")),
        identifier_(setup.expression("Release Signal Identifier")),
        counter_(setup.expression("Signal Counter Name")),
        delta_(setup.expression("Signal Counter Delta")),
        per_turn_(static_cast<std::size_t>(setup.integer("Signal Buffer Count"))),
        success_(setup.relationship("success")) {
    if (setup.has("Attribute Cache Regex")) shared_names_ = setup.regex("Attribute Cache Regex");
  }

  Relationship process(FlowFile& flowfile, Step& step) const override {
    const auto fail = [&](std::string reason) {
      flowfile.set(notified_key, "false");
      return step.fail(std::move(reason));
    };

    Notification notification{.signal = {space_, identifier_.text(flowfile)}, .counter = counter_.text(flowfile)};
    if (trim(notification.signal.id).empty()) {
      return fail(fmt::format("Release Signal Identifier {} is empty", identifier_.source()));
    }
    if (notification.counter.empty()) notification.counter = "default";

    const std::string delta_text = delta_.text(flowfile);
    const std::optional<std::int64_t> delta = parse_integer(delta_text);
    if (!delta || !std::in_range<std::int32_t>(*delta)) {
      return fail(fmt::format("Signal Counter Delta is '{}', and must be a whole number of 32 bits", delta_text));
    }
    notification.delta = *delta;

    if (shared_names_) {
      thread_local std::vector<AttributeKey> keys;
      flowfile.list_attributes(keys);
      for (const AttributeKey& key : keys) {
        if (key.name() != "uuid" && shared_names_->matches(key.name()))
          notification.attributes.emplace(key.name(), flowfile.get(key).text());
      }
    }
    step.notify(std::move(notification));
    flowfile.set(notified_key, "true");
    return success_;
  }

  bool uses_signals() const override { return true; }
  std::size_t flowfiles_per_turn() const override { return per_turn_; }

 private:
  std::string space_;
  Expression identifier_;
  Expression counter_;
  Expression delta_;
  std::optional<Regex> shared_names_;
  std::size_t per_turn_;
  Relationship success_;
};

}  // namespace

Spec notify_spec() {
  return {
      .type = "Notify",
      .summary = "Adds to a counter of a signal, which releases the flowfiles that Wait holds for it.",
      .details =
          "The count and the flowfile's move are one commit, so each flowfile counts once through any crash. One that "
          "is [replayed](guides/waiting.md#replays) is not counted again.",
      .properties = {{.name = "Release Signal Identifier",
                      .summary = "The signal to add to.",
                      .required = true,
                      .expressions = Expressions::flowfile},
                     {.name = "Signal Counter Name",
                      .summary = "The counter within the signal.",
                      .default_value = "default",
                      .expressions = Expressions::flowfile},
                     {.name = "Signal Counter Delta",
                      .summary =
                          "What to add. It may be negative; 0 sets the counter back to zero, which closes a gate.",
                      .type = PropertyType::integer,
                      .default_value = "1",
                      .expressions = Expressions::flowfile},
                     {.name = "Signal Buffer Count",
                      .summary = "How many flowfiles each scheduled run takes, if the processor has `every`. Otherwise "
                                 "it takes all that are ready, and makes one update of them.",
                      .type = PropertyType::integer,
                      .default_value = "1",
                      .minimum = 1},
                     {.name = "Distributed Cache Service",
                      .summary = "No service is needed. A name given here is a namespace: only processors with the "
                                 "same name share signals."},
                     {.name = "Attribute Cache Regex",
                      .summary =
                          "Attributes whose names match, except `uuid`, are copied to the flowfiles that are released.",
                      .type = PropertyType::regex}},
      .relationships = {{"success", "Flowfiles that were counted."},
                        {"failure", "The identifier is empty, or the delta is not a whole number."}},
      .writes = {{"notified", "`true` or `false`."}},
      .example = R"({"Release Signal Identifier": "${fragment.identifier}", "Signal Counter Name": "done"})",
      .create = construct<Notify>,
      .sends_signals = true,
      .nifi = {.old_keys = {{"release-signal-id", "Release Signal Identifier"}},
               .new_keys = {{"Attribute Cache Regular Expression", "Attribute Cache Regex"}}},
  };
}

}  // namespace sluice::standard_module
