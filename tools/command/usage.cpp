#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <sluice/tools/command/catalog.hpp>
#include <sluice/tools/command/usage.hpp>

namespace sluice::command {
namespace {

Usage::Option option_of(const CLI::Option& given) {
  Usage::Option option{.help = given.get_description(),
                       .is_required = given.get_required(),
                       .is_list = given.get_items_expected_max() > 1};
  if (!given.get_default_str().empty()) option.help += " (default: " + given.get_default_str() + ")";
  if (given.get_items_expected_max() == 0) return option;

  // CLI11 tells the choices only in the name of the type, as `TEXT:{a,b}`.
  const std::string type = given.get_type_name();
  option.value = type.substr(0, type.find(':'));
  if (option.value.empty()) option.value = "TEXT";
  if (const std::size_t open = type.find('{'); open != std::string::npos) {
    option.choices = CLI::detail::split(type.substr(open + 1, type.find('}') - open - 1), ',');
  }
  return option;
}

Usage usage_of(const CLI::App& app, const std::string& above) {
  Usage usage{app.get_name(), above + app.get_name(), app.get_description()};
  for (const CLI::Option* given : app.get_options()) {
    Usage::Option option = option_of(*given);
    if (given->get_positional()) {
      Usage::Option& argument = usage.arguments.emplace_back(option);
      argument.names = {given->get_name(true)};
      if (argument.names.front() == "TYPE") {
        for (const std::string_view type : command_catalog().types()) argument.choices.emplace_back(type);
      }
    }
    for (const std::string& name : given->get_snames()) option.names.push_back("-" + name);
    for (const std::string& name : given->get_lnames()) option.names.push_back("--" + name);
    if (!option.names.empty()) usage.options.push_back(std::move(option));
  }
  for (const CLI::App* command : app.get_subcommands({}))
    usage.commands.push_back(usage_of(*command, usage.path + " "));
  return usage;
}

}  // namespace

Usage Usage::of(const CLI::App& app) { return usage_of(app, ""); }

}  // namespace sluice::command
