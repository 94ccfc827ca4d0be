#include <algorithm>

#include <sluice/config/json/json.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/tools/command/catalog.hpp>
#include <sluice/tools/command/commands.hpp>
#include <sluice/tools/command/text_table.hpp>

namespace sluice::command {

CheckedFlow check_flow(const FlowArguments& arguments, LoadOptions options) {
  options.catalog = &command_catalog();
  options.parameters = arguments.parameters;
  options.settings_file = arguments.settings_file;
  if (!arguments.parameters_file.empty()) options.parameters.merge(load_parameters(arguments.parameters_file));
  return check_flow_file(arguments.path, options);
}

Json problems_json(const Problems& problems) {
  return Json::array_of(problems, [](const Problem& problem) {
    return Json::object({{"severity", problem.is_error ? "error" : "warning"},
                         {"file", problem.file},
                         {"line", problem.line == 0 ? Json() : problem.line},
                         {"column", problem.column == 0 ? Json() : problem.column},
                         {"message", problem.message}});
  });
}

void print_problems(const Problems& problems) {
  for (const Problem& problem : problems) fmt::print(stderr, "{}\n", problem.text());
  if (const std::string summary = missing_types_summary(problems); !summary.empty())
    fmt::print(stderr, "sluice: {}\n", summary);
}

ExitCode validate_command(const FlowArguments& arguments, bool json) {
  const CheckedFlow checked = check_flow(arguments);
  if (json) {
    const Json problems = problems_json(checked.problems);
    fmt::print("{}\n", to_indented_text(Json::object({{"valid", checked.flow.has_value()}, {"problems", problems}})));
  } else {
    print_problems(checked.problems);
    const std::size_t errors = std::ranges::count_if(checked.problems, &Problem::is_error);
    const std::size_t warnings = checked.problems.size() - errors;
    fmt::print("{} is {}{}\n", printable(arguments.path),
               checked.flow ? "valid" : "not valid: " + counted(errors, "error"),
               warnings == 0 ? "" : ", with " + counted(warnings, "warning"));
  }
  return checked.flow ? ExitCode::fine : ExitCode::not_started;
}

}  // namespace sluice::command
