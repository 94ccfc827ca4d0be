#include <fmt/format.h>

#include <sluice/flows/sdk/flowfiles.hpp>
#include <sluice/flows/sdk/log_levels.hpp>
#include <sluice/flows/sdk/secrets.hpp>
#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::standard_module {
namespace {

constexpr auto log_level = "Log Level";
constexpr auto log_payload = "Log Payload";
constexpr auto wanted_list = "Attributes to Log";
constexpr auto wanted_pattern = "Attributes to Log by Regular Expression";
constexpr auto ignored_list = "Attributes to Ignore";
constexpr auto ignored_pattern = "Attributes to Ignore by Regular Expression";
constexpr auto log_properties = "Log FlowFile Properties";
constexpr auto output_format = "Output Format";
constexpr auto log_prefix = "Log prefix";
constexpr auto character_set = "Character Set";
constexpr auto line_each = "Line per Attribute";
constexpr auto single_line = "Single Line";

constexpr ByteSize payload_limit = mebibytes(1);

class LogAttribute final : public Plain {
 public:
  explicit LogAttribute(Setup& setup)
      : level_(parse_log_level(setup.text(log_level))),
        wanted_(parse_name_list(setup.text(wanted_list))),
        ignored_(parse_name_list(setup.text(ignored_list))),
        prefix_(setup.expression(log_prefix)),
        charset_(setup.expression(character_set)),
        separator_(setup.text(output_format) == single_line ? " " : "\n  "),
        logs_properties_(setup.boolean(log_properties)),
        logs_payload_(setup.boolean(log_payload)),
        success_(setup.relationship("success")) {
    if (setup.given(wanted_pattern)) wanted_pattern_ = setup.regex(wanted_pattern);
    if (setup.has(ignored_pattern)) ignored_pattern_ = setup.regex(ignored_pattern);
    try {
      if (const auto charset = charset_.constant()) decode_text("", *charset);
    } catch (const Error& error) {
      setup.refuse(character_set, error.what());
    }
  }

  Relationship process(FlowFile& flowfile, Step& step) const override {
    if (step.logs(level_)) step.log(level_, describe(flowfile, step.redactor()));
    return success_;
  }

 private:
  bool is_logged(std::string_view name) const {
    return (wanted_.empty() || wanted_.contains(name)) && (!wanted_pattern_ || wanted_pattern_->matches(name)) &&
           !ignored_.contains(name) && !(ignored_pattern_ && ignored_pattern_->matches(name));
  }

  std::string describe(const FlowFile& flowfile, const Redactor& redactor) const {
    std::string message = printable(trim(prefix_.text(flowfile)));
    message += fmt::format("{}flowfile {}", message.empty() ? "" : " ", flowfile.uuid().text());
    const auto add = [&](std::string_view name, std::string_view value) {
      append_printable(name, message.append(separator_));
      append_printable(value, message.append("='"));
      message += '\'';
    };

    if (logs_properties_) {
      add("entryDate", utc_text(flowfile.entered()));
      add("lineageStartDate", utc_text(flowfile.lineage_started()));
      add("fileSize", std::to_string(flowfile.size()));
    }
    const FlowFile shown = redactor.flowfile(flowfile);
    const Pooled<std::vector<AttributeKey>> names;
    shown.list_attributes(*names);
    AttributeValue::Buffer buffer;
    for (const AttributeKey& name : *names) {
      if (is_logged(name.name())) add(name.name(), shown.get(name).text(buffer));
    }

    if (!logs_payload_) return message;
    if (flowfile.size() < payload_limit.bytes) {
      add("payload", redactor.message(decode_text(flowfile.content().text(), charset_.text(flowfile)), &flowfile));
    } else {
      message += fmt::format("{}(a payload of {} or more is not logged)", separator_, to_text(payload_limit));
    }
    return message;
  }

  LogLevel level_;
  NameSet wanted_;
  NameSet ignored_;
  std::optional<Regex> wanted_pattern_;
  std::optional<Regex> ignored_pattern_;
  Expression prefix_;
  Expression charset_;
  std::string_view separator_;
  bool logs_properties_;
  bool logs_payload_;
  Relationship success_;
};

}  // namespace

Spec log_attribute_spec() {
  return {
      .type = "LogAttribute",
      .summary = "Logs each flowfile's attributes and, if asked to, its content.",
      .details =
          "An attribute is logged, as `name='value'`, if both `Attributes to Log` properties accept it and neither "
          "`Attributes to Ignore` property names it. Line breaks and other control characters are logged as escapes, "
          "such as `\\n`. [Secrets](reference/secrets.md) are masked.",
      .properties = {{.name = log_level,
                      .summary = "The level to log at.",
                      .type = PropertyType::choice,
                      .default_value = "info",
                      .choices = log_level_choices()},
                     {.name = log_payload,
                      .summary = "Whether to log the content too, if it is under 1 MB.",
                      .type = PropertyType::boolean,
                      .default_value = "false"},
                     {.name = wanted_list, .summary = "Logs only these names, written with commas between them."},
                     {.name = wanted_pattern,
                      .summary = "Logs only attributes whose whole name matches.",
                      .type = PropertyType::regex,
                      .default_value = ".*"},
                     {.name = ignored_list, .summary = "Leaves out these names, written with commas between them."},
                     {.name = ignored_pattern,
                      .summary = "Leaves out attributes whose whole name matches.",
                      .type = PropertyType::regex},
                     {.name = log_properties,
                      .summary = "Whether to log `entryDate` and `lineageStartDate`, in UTC, and `fileSize`.",
                      .type = PropertyType::boolean,
                      .default_value = "true"},
                     {.name = output_format,
                      .summary = "Whether each attribute has a line of its own.",
                      .type = PropertyType::choice,
                      .default_value = line_each,
                      .choices = {{line_each}, {single_line}}},
                     {.name = log_prefix,
                      .summary = "Goes at the start of the entry.",
                      .expressions = Expressions::flowfile},
                     {.name = character_set,
                      .summary = "The encoding of the content, for logging it.",
                      .default_value = "UTF-8",
                      .expressions = Expressions::flowfile}},
      .relationships = {{"success", "Every flowfile."}},
      .example = R"({"Attributes to Log by Regular Expression": "wait\\..*", "Output Format": "Single Line"})",
      .create = construct<LogAttribute>,
      .nifi = {.old_keys = {{"attributes-to-ignore-regex", "Attributes to Ignore by Regular Expression"},
                            {"attributes-to-log-regex", "Attributes to Log by Regular Expression"}},
               .new_keys = {{"Attributes to Ignore Regular Expression", "Attributes to Ignore by Regular Expression"},
                            {"Attributes to Log Regular Expression", "Attributes to Log by Regular Expression"},
                            {"Log Prefix", "Log prefix"}}},
  };
}

}  // namespace sluice::standard_module
