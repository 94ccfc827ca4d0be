#include <sluice/config/json/json.hpp>
#include <sluice/tools/command/catalog.hpp>
#include <sluice/tools/command/flow_arguments.hpp>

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

}  // namespace sluice::command
