#include <sluice/flows/sdk/log_levels.hpp>
#include <sluice/flows/sdk/secrets.hpp>
#include <sluice/flows/sdk/setup.hpp>

namespace sluice::standard_module {
namespace {

constexpr auto log_level = "Log Level";
constexpr auto log_prefix = "Log prefix";
constexpr auto log_message = "Log message";

class LogMessage final : public Plain {
 public:
  explicit LogMessage(Setup& setup)
      : level_(setup.expression(log_level)),
        prefix_(setup.expression(log_prefix)),
        message_(setup.expression(log_message)),
        success_(setup.relationship("success")) {}

  Relationship process(FlowFile& flowfile, Step& step) const override {
    const LogLevel level = parse_log_level(level_.text(flowfile));
    if (step.logs(level)) {
      const std::string prefix = prefix_.text(flowfile);
      const std::string message = (trim(prefix).empty() ? "" : prefix) + message_.text(flowfile);
      // With escapes in it, a secret of several lines would no longer be recognized.
      step.log(level, printable(step.redactor().message(message, &flowfile)));
    }
    return success_;
  }

 private:
  Expression level_;
  Expression prefix_;
  Expression message_;
  Relationship success_;
};

}  // namespace

Spec log_message_spec() {
  return {
      .type = "LogMessage",
      .summary = "Logs a line for each flowfile.",
      .details =
          "Line breaks and other control characters are logged as escapes, such as `\\n`. "
          "[Secrets](reference/secrets.md) are masked.",
      .properties = {{.name = log_level,
                      .summary = "The level to log at. If an expression gives none of these, the flowfile fails.",
                      .type = PropertyType::choice,
                      .default_value = "info",
                      .expressions = Expressions::flowfile,
                      .choices = log_level_choices()},
                     {.name = log_prefix,
                      .summary = "Goes right in front of the message.",
                      .expressions = Expressions::flowfile},
                     {.name = log_message, .summary = "The text to log.", .expressions = Expressions::flowfile}},
      .relationships = {{"success", "Every flowfile."}},
      .example = R"({"Log Level": "warn", "Log message": "${filename} has no records"})",
      .create = construct<LogMessage>,
      .nifi = {.new_keys = {{"Log Message", "Log message"}, {"Log Prefix", "Log prefix"}}},
  };
}

}  // namespace sluice::standard_module
