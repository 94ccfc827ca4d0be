#include <algorithm>
#include <memory>

#include <sluice/config/json/json.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/tools/cli/commands.hpp>
#include <sluice/tools/command/shared_options.hpp>
#include <sluice/tools/command/text_table.hpp>

namespace sluice::cli {
namespace {

using command::Command;
using command::ExitCode;

struct Arguments {
  command::FlowArguments flow;
  bool json = false;
};

ExitCode validate_command(const command::FlowArguments& arguments, bool json) {
  const CheckedFlow checked = command::check_flow(arguments, {.runs_scripts = false});
  if (json) {
    const Json problems = command::problems_json(checked.problems);
    fmt::print("{}\n", to_indented_text(Json::object({{"valid", checked.flow.has_value()}, {"problems", problems}})));
  } else {
    command::print_problems(checked.problems);
    const std::size_t errors = std::ranges::count_if(checked.problems, &Problem::is_error);
    const std::size_t warnings = checked.problems.size() - errors;
    fmt::print("{} is {}{}\n", printable(arguments.path),
               checked.flow ? "valid" : "not valid: " + command::counted(errors, "error"),
               warnings == 0 ? "" : ", with " + command::counted(warnings, "warning"));
  }
  return checked.flow ? ExitCode::fine : ExitCode::not_started;
}

}  // namespace

void add_validate_command(Command sluice) {
  const auto arguments = std::make_shared<Arguments>();
  const Command validate = sluice.subcommand("validate", "Print every error and warning in a flow");
  command::add_flow(validate, arguments->flow);
  command::add_json(validate, arguments->json);
  validate.on_run([arguments] { return validate_command(arguments->flow, arguments->json); });
}

}  // namespace sluice::cli
