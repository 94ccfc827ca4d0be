#include <sluice/config/flow/flow_keys.hpp>
#include <sluice/flows/base/spelling.hpp>
#include <sluice/tools/command/catalog.hpp>
#include <sluice/tools/command/shared_options.hpp>

namespace sluice::command {

Option add_path(Command command, const std::string& name, const std::string& value_name, std::string& path,
                const std::string& help) {
  return command.option(name, path, help).value_name(value_name).not_empty("the path is empty");
}

void add_assignments(Command command, const std::string& name, Parameters& values, const std::string& help) {
  const auto add = [&values, name](const std::string& assignment) {
    try {
      assign(values, assignment);
    } catch (const Error& error) {
      throw UsageError("{}: {}", name, error.what());
    }
  };
  command.repeated_option(name, add, help).value_name("NAME=VALUE");
}

void add_data_directory(Command command, std::string& path) {
  add_path(command, "--data", "DIR", path, "The data directory (default: ./sluice-data)");
}

void add_json(Command command, bool& json) { command.flag("--json", json, "Print the result as JSON"); }

void add_log_level(Command command, std::string& level) {
  command.option("--log-level", level, "The lowest level that is logged")
      .one_of({config::log_level_names.begin(), config::log_level_names.end()})
      .show_default();
}

void add_plugins(Command command) {
  command.repeated_option("--plugin", add_plugin, "Load the processors and services of this plugin; may be repeated")
      .value_name("FILE");
  command.repeated_option("--nar", add_nar, "Load NiFi's types from a NAR, a jar or a directory; may be repeated")
      .value_name("PATH");
  command
      .repeated_option("--python-processors", add_python_processors,
                       "Load NiFi's Python processors from a file or a directory; may be repeated")
      .value_name("PATH");
}

void add_flow(Command command, FlowArguments& flow, bool is_required) {
  command.option("FLOW", flow.path, "The flow file").required(is_required);
  add_assignments(command, "--param", flow.parameters, "Set a parameter of the flow; may be repeated");
  add_path(command, "--params", "FILE", flow.parameters_file, "Set parameters from a JSON object");
  add_path(command, "--settings", "FILE", flow.settings_file, "Replace the flow's settings from a JSON object");
  add_plugins(command);
}

void assign(Parameters& values, const std::string& assignment) {
  const std::size_t equals = assignment.find('=');
  if (equals == 0 || equals == std::string::npos) throw Error("{} is not of the form NAME=VALUE", quote(assignment));
  values[assignment.substr(0, equals)] = assignment.substr(equals + 1);
}

}  // namespace sluice::command
