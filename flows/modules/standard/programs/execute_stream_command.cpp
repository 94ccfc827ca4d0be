#include <algorithm>
#include <utility>

#include <fmt/ranges.h>

#include <sluice/flows/modules/standard/programs/argument_line.hpp>
#include <sluice/flows/modules/standard/programs/child_process.hpp>
#include <sluice/flows/modules/standard/programs/stderr_buffer.hpp>
#include <sluice/flows/sdk/path_property.hpp>
#include <sluice/flows/sdk/step.hpp>
#include <sluice/flows/sdk/stubbable_sink.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::standard_module {
namespace {

constexpr auto strategy = "Command Arguments Strategy";
constexpr auto from_line = "Command Arguments Property";
constexpr auto into_attribute = "Output Destination Attribute";
constexpr auto output_type = "Output MIME Type";
constexpr std::string_view argument_prefix = "command.argument.";
constexpr auto max_length = "Max Attribute Length";

class ExecuteStreamCommand final : public StubbableSink {
 public:
  explicit ExecuteStreamCommand(Setup& setup)
      : program_(setup.expression("Command Path")),
        directory_(setup.expression("Working Directory")),
        feeds_(!setup.boolean("Ignore STDIN")),
        cuts_output_(setup.has(max_length) && std::cmp_less_equal(setup.integer(max_length), max_attribute_bytes)),
        max_attribute_(cuts_output_ ? setup.integer(max_length) : max_attribute_bytes),
        type_(setup.text(output_type)),
        original_(setup.relationship("original")) {
    if (setup.text(strategy) == from_line) line_.emplace(setup);
    if (setup.has(into_attribute)) {
      attribute_.emplace(setup.text(into_attribute));
    } else {
      output_ = setup.relationship("output stream");
      nonzero_ = setup.relationship("nonzero status");
    }
    for (const std::string& name : setup.dynamic_names()) add_own_property(setup, name);
  }

  Relationship process(FlowFile& flowfile, Step& step) const override {
    LaunchOptions launch = launch_for(flowfile);
    const std::string shown = add_arguments(flowfile, launch.arguments);

    std::string output;
    std::uint64_t output_size = 0;
    StderrBuffer errors;
    ContentWriter& writer = step.content();
    const std::unique_ptr<ChildProcess> child = start(launch, flowfile, step);
    const std::optional<int> status = child->exchange(
        [&](std::string_view bytes) {
          output_size += bytes.size();
          if (!attribute_) return writer.write(bytes);
          output += bytes.substr(0, max_attribute_ - output.size());
        },
        [&](std::string_view bytes) { errors.append(bytes); }, step.stop_token());
    // The signal that stops the engine may have reached the program too.
    if (!status || (*status != 0 && step.stop_token().stop_requested())) throw Stopped();
    if (*status != 0) {
      step.log(LogLevel::warn, fmt::format("{} ended with status {}", quote(launch.arguments.front()), *status));
    }
    if (child->has_left_output_open()) step.log(LogLevel::warn, output_left_open(launch));
    if (errors.is_longer_than_start()) {
      step.log(LogLevel::warn,
               fmt::format("execution.error has only the first {} bytes of the standard error. It goes on: {}",
                           StderrBuffer::kept_bytes, printable(trim(errors.rest()))));
    }
    if (attribute_ && output_size > output.size()) {
      const std::string problem =
          fmt::format("the output has {} bytes, of which the attribute takes {}", output_size, output.size());
      if (!cuts_output_)
        return step.fail(fmt::format("{}; leave out {} to get it as content", problem, into_attribute));
      step.log(LogLevel::warn, fmt::format("{}; to keep it all, leave out {}", problem, max_length));
    }
    return route(flowfile, step, {launch.arguments.front(), shown, *status, std::move(output), errors.start()});
  }

  /// As if the program had printed nothing and ended with 0.
  Relationship process_as_stub(FlowFile& flowfile, Step& step, const TestDirectory& /*directory*/) const override {
    LaunchOptions launch = launch_for(flowfile);
    const std::string shown = add_arguments(flowfile, launch.arguments);
    return route(flowfile, step, {.program = launch.arguments.front(), .arguments = shown});
  }

 private:
  struct Execution {
    std::string program;
    std::string arguments;
    int status = 0;
    std::string output;  ///< if it goes into an attribute; otherwise it is in Step::content()
    std::string errors;
  };

  LaunchOptions launch_for(const FlowFile& flowfile) const {
    return {.arguments = {path_from(program_, flowfile)},
            .directory = path_from(directory_, flowfile),
            .variables = variables_};
  }

  Relationship route(FlowFile& flowfile, Step& step, const Execution& execution) const {
    flowfile.set("execution.command", execution.program);
    if (!execution.arguments.empty()) flowfile.set("execution.command.args", execution.arguments);
    flowfile.set("execution.status", std::to_string(execution.status));
    flowfile.set("execution.error", decode_text(execution.errors, "UTF-8"));
    if (attribute_) {
      flowfile.set(*attribute_, decode_text(execution.output, "UTF-8"));
      return original_;
    }
    if (!type_.empty()) flowfile.set("mime.type", type_);
    FlowFile result = step.clone(flowfile);
    result.set_content(step.content().finish());
    step.send(result, execution.status == 0 ? output_ : step.penalize(nonzero_));
    return original_;
  }

  std::unique_ptr<ChildProcess> start(const LaunchOptions& launch, const FlowFile& flowfile, Step& step) const {
    try {
      if (!launch.directory.empty()) step.environment().files().make_directories(launch.directory);
      return std::make_unique<ChildProcess>(launch, feeds_ ? flowfile.content() : Content());
    } catch (const FileError& error) {
      if (error.is_outage() || directory_.constant()) throw Outage(printable(error.what()));
      throw;
    } catch (const LaunchError& error) {
      if (program_.constant() && directory_.constant()) throw Outage(error.what());
      throw;
    }
  }

  void add_own_property(Setup& setup, const std::string& name) {
    const Expression value = setup.expression(name);
    const auto number =
        name.starts_with(argument_prefix) ? parse_integer(name.substr(argument_prefix.size())) : std::nullopt;
    if (number) {
      arguments_.emplace(*number, value);
      if (line_) setup.warn(name, fmt::format("it is not used while {} is {}", strategy, quote(from_line)));
    } else if (const auto text = value.constant()) {
      variables_.emplace(name, *text);
    } else {
      variables_.emplace(name, value.source());
      setup.warn(name, "an environment variable is passed as it is written, and not evaluated");
    }
  }

  static std::string path_from(const Expression& property, const FlowFile& flowfile) {
    std::string path = property.text(flowfile);
    if (has_dot_dot_from_attribute(property, path) || path.find('\0') != std::string::npos) {
      throw Error("an attribute put \"..\" or a zero byte into the path {}", quote(path));
    }
    return path;
  }

  /// Returns them as one text.
  std::string add_arguments(const FlowFile& flowfile, std::vector<std::string>& arguments) const {
    if (line_) return line_->evaluate(flowfile, arguments);
    for (const auto& [number, value] : arguments_) arguments.push_back(value.text(flowfile));
    return fmt::format("{}", fmt::join(arguments.begin() + 1, arguments.end(), "\t"));
  }

  Expression program_;
  Expression directory_;
  std::optional<ArgumentLine> line_;
  std::multimap<std::int64_t, Expression> arguments_;
  std::map<std::string, std::string> variables_;
  bool feeds_;
  std::optional<AttributeName> attribute_;
  bool cuts_output_;
  std::size_t max_attribute_;
  std::string type_;
  Relationship original_;
  Relationship output_{};
  Relationship nonzero_{};
};

}  // namespace

Spec execute_stream_command_spec() {
  return {
      .type = "ExecuteStreamCommand",
      .summary = "Runs a program for each flowfile, with the content as its input, and sends on what it prints.",
      .details =
          "No shell is involved, and the program inherits no open files. Input and output stream, whatever "
          "their size. If the engine stops, the program and its children are ended, and it runs again for that "
          "flowfile after the restart. While the program cannot be started, flowfiles wait in their queue, "
          "unless an attribute names it: then that flowfile becomes a dead letter.\n\n"
          "An attribute stays one argument, but the program may still take one that starts with `-` for an "
          "option: put `--` before it. Pass secrets as environment variables, since the arguments become an "
          "attribute.",
      .properties = {{.name = "Command Path",
                      .summary = "The program. A name with no slash is looked for on the `PATH`.",
                      .required = true,
                      .expressions = Expressions::flowfile},
                     {.name = "Working Directory",
                      .summary = "Where it runs. It is made if it is missing.",
                      .expressions = Expressions::flowfile},
                     {.name = strategy,
                      .summary = "Whether the arguments are in one property, or each in its own.",
                      .type = PropertyType::choice,
                      .default_value = from_line,
                      .choices = {{from_line}, {"Dynamic Property Arguments"}}},
                     ArgumentLine::line_property(Expressions::flowfile),
                     ArgumentLine::delimiter_property(";"),
                     {"Ignore STDIN", "Whether the program gets an empty input.", PropertyType::boolean, "false"},
                     {into_attribute,
                      "Puts the output into this attribute of the original, and makes no new flowfile."},
                     {.name = max_length,
                      .summary = "Cuts the output for that attribute after this many bytes, with a warning. If it is "
                                 "not set, nothing is cut, and an output of over 64 MB makes a dead letter.",
                      .type = PropertyType::integer,
                      .minimum = 1},
                     {output_type, "The `mime.type` of the output. As in NiFi, the original gets it too."}},
      .dynamic_properties =
          PropertySpec{.name = "command.argument.N, or variable name",
                       .summary = "One argument, in the order of N. Under any other name, an environment variable, in "
                                  "which expressions are not evaluated.",
                       .expressions = Expressions::flowfile,
                       .may_be_empty = true,
                       .is_secret = true},
      .relationships = {{"original", "Every flowfile that came in."},
                        {"output stream", "The output, if the status is 0. Not with an output attribute.", true},
                        {.name = "nonzero status",
                         .summary = "The output, if it is not. Penalized. Not with an output attribute.",
                         .conditional = true,
                         .counts_as_failure = true}},
      .writes = {{"execution.command", "The program."},
                 {"execution.command.args", "The arguments, as one text."},
                 {"execution.status", "Its exit code, or 128 and the number of the signal that ended it."},
                 {"execution.error",
                  "The first 4,000 bytes of its standard error. If there are more, the log has the end."}},
      .example = R"({"Command Path": "grep", "Command Arguments": "-F;--;${word}"})",
      .create = construct<ExecuteStreamCommand>,
      .nifi = {.old_keys = {{"argumentsStrategy", "Command Arguments Strategy"}},
               .default_limits = {{"Max Attribute Length", "256", "Output Destination Attribute"}},
               .added_relationships = {{"nonzero status", "output stream", {1, 5}}}},
  };
}

}  // namespace sluice::standard_module
