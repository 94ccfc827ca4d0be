#include <cmath>

#include <sluice/flows/modules/standard/control/rolling_window.hpp>
#include <sluice/flows/modules/standard/text/finite_number.hpp>
#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/step.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::standard_module {
namespace {

constexpr auto value_to_track = "Value to track";
constexpr auto time_window = "Time window";
constexpr auto sub_window = "Sub-window length";

constexpr AttributeKey sum_key = "rolling_window_value";
constexpr AttributeKey count_key = "rolling_window_count";
constexpr AttributeKey mean_key = "rolling_window_mean";
constexpr AttributeKey variance_key = "rolling_window_variance";
constexpr AttributeKey deviation_key = "rolling_window_stddev";

class AttributeRollingWindow final : public Plain {
 public:
  explicit AttributeRollingWindow(Setup& setup)
      : value_(setup.expression(value_to_track)),
        window_length_(setup.duration(time_window)),
        bucket_length_(setup.has(sub_window) ? setup.duration(sub_window) : Duration()),
        success_(setup.relationship("success")) {}

  bool keeps_state() const override { return true; }

  Relationship process(FlowFile& flowfile, Step& step) const override {
    const Pooled<std::string> buffer;
    const std::string_view given = value_.text(flowfile, *buffer);
    const std::optional<double> value = parse_finite_number<double>(trim(given));
    if (!value) return step.fail(fmt::format("{} is {}, which is no number", value_to_track, quote(given)));

    const TimePoint now = std::chrono::floor<std::chrono::milliseconds>(step.environment().now());
    const RollingStatistics window = RollingWindow(step.state()).add(*value, now, window_length_, bucket_length_);
    flowfile.set(sum_key, java_double_text(window.sum));
    flowfile.set(count_key, DecimalText(window.count).view());
    flowfile.set(mean_key, java_double_text(window.sum / static_cast<double>(window.count)));
    flowfile.set(variance_key, java_double_text(window.variance()));
    flowfile.set(deviation_key, java_double_text(std::sqrt(window.variance())));
    return success_;
  }

 private:
  Expression value_;
  Duration window_length_;
  Duration bucket_length_;
  Relationship success_;
};

}  // namespace

Spec attribute_rolling_window_spec() {
  return {
      .type = "AttributeRollingWindow",
      .summary = "Gives each flowfile the sum, count, mean and variance of a value over the recent flowfiles.",
      .details =
          "The window goes by when flowfiles reach the processor, to the millisecond, and includes the current "
          "one. It is committed with the flowfiles, so it survives a crash and counts none twice.",
      .properties = {{.name = value_to_track,
                      .summary = "The flowfile's number.",
                      .required = true,
                      .expressions = Expressions::flowfile},
                     {.name = time_window,
                      .summary = "How long a value stays in the window.",
                      .type = PropertyType::duration,
                      .required = true},
                     {sub_window,
                      "If set, the values of this long are stored as one, and leave the window with the first of "
                      "them. That takes less space.",
                      PropertyType::duration}},
      .relationships = {{"success", "Flowfiles that were counted."},
                        {"failure", "The value is not a finite number."},
                        {.name = "set state fail",
                         .summary = "Nothing takes it, since the state commits with the flowfile.",
                         .is_failure = true}},
      .writes = {{"rolling_window_value", "The sum of the values."},
                 {"rolling_window_count", "How many they are."},
                 {"rolling_window_mean", "Their mean."},
                 {"rolling_window_variance", "Their sample variance, which is 0.0 for one value."},
                 {"rolling_window_stddev", "Its square root."}},
      .example = R"({"Value to track": "${fileSize}", "Time window": "5 min"})",
      .create = construct<AttributeRollingWindow>,
      .nifi = {.new_keys = {{"Value to Track", value_to_track},
                            {"Time Window", time_window},
                            {"Subwindow Length", sub_window}}},
  };
}

}  // namespace sluice::standard_module
