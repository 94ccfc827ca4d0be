#include <algorithm>

#include <sluice/flows/modules/standard/programs/argument_line.hpp>
#include <sluice/flows/modules/standard/programs/child_process.hpp>
#include <sluice/flows/modules/standard/programs/stderr_buffer.hpp>
#include <sluice/flows/sdk/step.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::standard_module {
namespace {

constexpr auto batch_duration = "Batch Duration";

/// The most of an unfinished line that is kept for the next batch. With a longer one, the batch lasts until it ends.
constexpr std::size_t max_line_bytes = mebibytes(8).bytes;

constexpr auto exit_trouble = "exit status";

class ExecuteProcess final : public Source {
 public:
  explicit ExecuteProcess(Setup& setup)
      : launch_{.arguments = {setup.text("Command")},
                .directory = setup.text("Working Directory"),
                .merges_errors = setup.boolean("Redirect Error Stream")},
        line_(setup),
        type_(setup.text("Output MIME Type")),
        success_(setup.relationship("success")) {
    if (setup.has(batch_duration)) batch_ = setup.duration(batch_duration);
    for (const std::string& name : setup.dynamic_names()) launch_.variables.emplace(name, setup.text(name));
  }

  Next poll(Step& step) override {
    if (!child_) spawn(step);
    StderrBuffer errors;
    const std::optional<int> status = read_batch(step, errors);
    const std::string said = printable(trim(errors.start() + errors.rest()));
    if (!said.empty()) step.log(LogLevel::warn, fmt::format("the program says: {}", said));
    if (status && child_->has_left_output_open()) step.log(LogLevel::warn, output_left_open(launch_));

    const bool is_stopping = step.stop_token().stop_requested();
    if (status || is_stopping) child_.reset();
    // The signal that stops the engine may have reached the program too.
    if (!batch_ && (!status || (*status != 0 && is_stopping))) throw Stopped();
    if (status) step.content().write(std::exchange(unfinished_line_, {}));
    Content output = step.content().finish();
    if (!child_ && !status && long_line_bytes_ + unfinished_line_.size() > 0) {
      step.log(LogLevel::warn, fmt::format("the program was ended within a line, whose {} bytes are dropped",
                                           long_line_bytes_ + std::exchange(unfinished_line_, {}).size()));
      output = output.part(0, output.size() - long_line_bytes_);
    }
    long_line_bytes_ = 0;
    send(step, output, status.value_or(0));

    if (status.value_or(0) != 0) {
      step.report_trouble(exit_trouble,
                          fmt::format("{} ended with status {}, so its output may be missing or cut short",
                                      quote(launch_.arguments.front()), *status));
    } else if (status || output.size() > 0) {
      step.clear_trouble(exit_trouble);
    }
    return {child_ ? Next::When::continuing : Next::When::drained};
  }

 private:
  void spawn(Step& step) {
    launch_.arguments.resize(1);
    shown_arguments_ = line_.evaluate({}, launch_.arguments);
    if (!launch_.directory.empty()) step.environment().files().make_directories(launch_.directory);
    child_ = std::make_unique<ChildProcess>(launch_, Content());
  }

  /// Returns the program's status if it has ended.
  std::optional<int> read_batch(Step& step, StderrBuffer& errors) {
    ContentWriter& writer = step.content();
    for (;;) {
      const std::optional<int> status = child_->exchange(
          [&](std::string_view bytes) { batch_ ? write_whole_lines(bytes, writer) : writer.write(bytes); },
          [&](std::string_view bytes) { errors.append(bytes); }, step.stop_token(),
          batch_ ? std::chrono::steady_clock::now() + *batch_ : ChildProcess::Deadline::max());
      if (status || long_line_bytes_ == 0 || step.stop_token().stop_requested()) return status;
    }
  }

  void write_whole_lines(std::string_view bytes, ContentWriter& writer) {
    if (const std::size_t whole = bytes.rfind('\n') + 1; whole > 0) {
      writer.write(std::exchange(unfinished_line_, {}));
      writer.write(bytes.substr(0, whole));
      bytes.remove_prefix(whole);
      long_line_bytes_ = 0;
    }
    unfinished_line_ += bytes;
    if (unfinished_line_.size() <= max_line_bytes) return;
    long_line_bytes_ += unfinished_line_.size();
    writer.write(unfinished_line_);
    unfinished_line_.clear();
  }

  void send(Step& step, const Content& output, int status) const {
    if (output.size() == 0) return;
    FlowFile flowfile = step.create();
    flowfile.set_content(output);
    flowfile.set("command", launch_.arguments.front());
    if (!shown_arguments_.empty()) flowfile.set("command.arguments", shown_arguments_);
    if (status != 0) flowfile.set("execution.status", std::to_string(status));
    if (!type_.empty() && !batch_) flowfile.set("mime.type", type_);
    step.send(flowfile, success_);
  }

  LaunchOptions launch_;
  ArgumentLine line_;
  std::optional<Duration> batch_;
  std::string type_;
  Relationship success_;

  std::unique_ptr<ChildProcess> child_;
  std::string shown_arguments_;
  std::string unfinished_line_;
  std::uint64_t long_line_bytes_ = 0;  ///< of the same line, that are written already
};

}  // namespace

Spec execute_process_spec() {
  return {
      .type = "ExecuteProcess",
      .summary = "Runs a program at each turn of its schedule, and makes a flowfile of what it prints.",
      .details =
          "No shell is involved, and the program inherits no open files. If it prints nothing, there is no "
          "flowfile. If the engine stops, the program and its children are ended. A single pass runs it once, "
          "and waits for its end. Nothing tells the program what has been stored, so a crash loses the output "
          "that was not yet committed.\n\n"
          "An exit code other than 0 shows in `status` and `/health` until the program next succeeds, and `--once` "
          "then exits with 1.",
      .properties = {{.name = "Command",
                      .summary = "The program. A name with no slash is looked for on the `PATH`.",
                      .required = true,
                      .expressions = Expressions::environment},
                     ArgumentLine::line_property(Expressions::environment),
                     ArgumentLine::delimiter_property(" "),
                     {.name = batch_duration,
                      .summary = "For a program that runs on: makes a flowfile of its whole lines this often.",
                      .type = PropertyType::duration,
                      .minimum = Duration(std::chrono::milliseconds(1)).count()},
                     {"Redirect Error Stream",
                      "Whether its standard error is part of the output. If not, it is logged.", PropertyType::boolean,
                      "false"},
                     {.name = "Working Directory",
                      .summary = "Where it runs. It is made if it is missing.",
                      .expressions = Expressions::environment},
                     {"Output MIME Type", "The `mime.type` of the output, unless there is a `Batch Duration`."}},
      .dynamic_properties = PropertySpec{.name = "variable name",
                                         .summary = "An environment variable for the program.",
                                         .may_be_empty = true,
                                         .is_secret = true},
      .relationships = {{"success", "The output, whatever the program's exit code."}},
      .writes = {{"command", "The program."},
                 {"command.arguments", "The arguments, as one text."},
                 {"execution.status",
                  "Only if the program failed: its exit code, or 128 and the number of its signal."}},
      .default_every = std::chrono::seconds(1),
      .example = R"({"Command": "df", "Command Arguments": "-k /"})",
      .create = construct<ExecuteProcess>,
      .nifi = {.old_keys = {{"Output MIME type", "Output MIME Type"}}, .new_keys = {{"MIME Type", "Output MIME Type"}}},
  };
}

}  // namespace sluice::standard_module
