#include <algorithm>
#include <cstdio>
#include <map>
#include <utility>

#include <CLI/CLI.hpp>

#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/tools/command/command_line.hpp>
#include <sluice/version.hpp>

namespace sluice::command {

/// What has been declared that CLI11 has no place for.
struct Declarations {
  std::map<const CLI::App*, Action> actions;
  std::map<const CLI::Option*, std::function<std::vector<std::string>()>> suggestions;
};

namespace {

Usage::Option usage_of(const CLI::Option& declared, const Declarations& declarations) {
  Usage::Option option{.help = declared.get_description(),
                       .is_required = declared.get_required(),
                       .is_list = declared.get_items_expected_max() > 1};
  if (!declared.get_default_str().empty()) option.help += " (default: " + declared.get_default_str() + ")";
  if (declared.get_items_expected_max() == 0) return option;

  // CLI11 gives the choices only as part of the type's name, as in `TEXT:{a,b}`.
  const std::string type = declared.get_type_name();
  option.value = type.substr(0, type.find(':'));
  if (option.value.empty()) option.value = "TEXT";
  if (const std::size_t open = type.find('{'); open != std::string::npos) {
    option.choices = CLI::detail::split(type.substr(open + 1, type.find('}') - open - 1), ',');
  }
  if (const auto found = declarations.suggestions.find(&declared); found != declarations.suggestions.end()) {
    option.choices = found->second();
  }
  return option;
}

Usage usage_of(const CLI::App& app, const std::string& parents, const Declarations& declarations) {
  Usage usage{app.get_name(), parents + app.get_name(), app.get_description()};
  for (const CLI::Option* declared : app.get_options()) {
    Usage::Option option = usage_of(*declared, declarations);
    if (declared->get_positional()) usage.arguments.emplace_back(option).names = {declared->get_name(true)};
    for (const std::string& name : declared->get_snames()) option.names.push_back("-" + name);
    for (const std::string& name : declared->get_lnames()) option.names.push_back("--" + name);
    if (!option.names.empty()) usage.options.push_back(std::move(option));
  }
  for (const CLI::App* command : app.get_subcommands({})) {
    usage.commands.push_back(usage_of(*command, usage.path + " ", declarations));
  }
  return usage;
}

/// CLI11 would only say that a command is required.
void refuse_unknown_command(const CLI::App& app, std::string_view word) {
  Names commands;
  for (const CLI::App* command : app.get_subcommands({})) commands.push_back(command->get_name());
  if (!word.starts_with('-') && std::ranges::find(commands, word) == commands.end()) {
    throw Error("unknown command {}; {}", quote(word), suggest(word, commands));
  }
}

/// The innermost command that the user named, or `app` itself.
const CLI::App& chosen_in(const CLI::App* app) {
  const std::vector<const CLI::App*> named = app->get_subcommands([](const CLI::App* it) { return it->parsed(); });
  return named.empty() ? *app : chosen_in(named.back());
}

std::string usage_message(const char* problem) {
  return fmt::format("sluice: {}\nRun it with --help to see the usage.\n", printable(problem));
}

Action exit_with(ExitCode code) {
  return [code] { return code; };
}

}  // namespace

Option Option::value_name(const std::string& name) const { return {*option_->type_name(name), *declarations_}; }
Option Option::show_default() const { return {*option_->capture_default_str(), *declarations_}; }
Option Option::required(bool is_required) const { return {*option_->required(is_required), *declarations_}; }
Option Option::needs(const std::string& other) const { return {*option_->needs(other), *declarations_}; }
Option Option::excludes(const std::string& other) const { return {*option_->excludes(other), *declarations_}; }
Option Option::between(int least, int most) const { return {*option_->check(CLI::Range(least, most)), *declarations_}; }
Option Option::positive() const { return {*option_->check(CLI::PositiveNumber), *declarations_}; }
Option Option::one_word_each() const { return {*option_->allow_extra_args(false), *declarations_}; }
Option Option::comma_separated() const { return {*option_->delimiter(','), *declarations_}; }

Option Option::suggest(std::function<std::vector<std::string>()> values) const {
  declarations_->suggestions[option_] = std::move(values);
  return *this;
}

Option Option::not_empty(const std::string& message) const {
  option_->check([message](const std::string& value) { return value.empty() ? message : ""; });
  return *this;
}

Option Option::one_of(const std::vector<std::string>& choices) const {
  option_->transform(CLI::IsMember(choices, CLI::ignore_case));
  return *this;
}

Command Command::subcommand(const std::string& name, const std::string& help) const {
  return {*app_->add_subcommand(name, help), *declarations_};
}

void Command::require_subcommands(std::size_t least, std::size_t most) const { app_->require_subcommand(least, most); }

void Command::excludes_parent_option(const std::string& name) const {
  app_->excludes(app_->get_parent()->get_option(name));
}

Option Command::flag(const std::string& name, bool& value, const std::string& help) const {
  return {*app_->add_flag(name, value, help), *declarations_};
}

Option Command::option(const std::string& name, std::string& value, const std::string& help) const {
  return {*app_->add_option(name, value, help), *declarations_};
}

Option Command::option(const std::string& name, std::optional<std::string>& value, const std::string& help) const {
  return option(name, [&value](const std::string& given) { value = given; }, help);
}

Option Command::option(const std::string& name, std::vector<std::string>& values, const std::string& help) const {
  return {*app_->add_option(name, values, help), *declarations_};
}

Option Command::option(const std::string& name, std::uint64_t& value, const std::string& help) const {
  return {*app_->add_option(name, value, help), *declarations_};
}

Option Command::option(const std::string& name, std::optional<std::uint64_t>& value, const std::string& help) const {
  return {*app_->add_option(name, value, help), *declarations_};
}

Option Command::option(const std::string& name, const Setter& set, const std::string& help) const {
  return {*app_->add_option_function<std::string>(name, set, help), *declarations_};
}

Option Command::repeated_option(const std::string& name, const Setter& add, const std::string& help) const {
  const auto add_all = [add](const std::vector<std::string>& values) {
    for (const std::string& value : values) add(value);
    return true;
  };
  return {*app_->add_option(name, add_all, help)->take_all(), *declarations_};
}

void Command::after_parsing(std::function<void()> check) const { app_->callback(std::move(check)); }
bool Command::was_given(const std::string& name) const { return app_->count(name) > 0; }
void Command::on_run(Action action) const { declarations_->actions[app_] = std::move(action); }
Usage Command::usage() const { return usage_of(*app_, "", *declarations_); }

Action parse_command_line(int argc, char** argv, const std::function<void(Command)>& declare) {
  CLI::App app("Sluice runs durable dataflows from one JSON file.", "sluice");
  app.set_version_flag("--version", "sluice " SLUICE_VERSION);
  app.require_subcommand(0, 1);
  app.footer("Exit codes: 0 success; 1 the work ran, but something failed or is unfinished; 2 it could not start.");
  app.failure_message([](const CLI::App*, const CLI::Error& error) { return usage_message(error.what()); });
  Declarations declarations;
  declare(Command(app, declarations));

  if (argc > 1) refuse_unknown_command(app, argv[1]);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return exit_with(app.exit(error) == 0 ? ExitCode::fine : ExitCode::not_started);
  } catch (const UsageError& error) {
    std::fputs(usage_message(error.what()).c_str(), stderr);
    return exit_with(ExitCode::not_started);
  }
  if (const auto found = declarations.actions.find(&chosen_in(&app)); found != declarations.actions.end()) {
    return std::move(found->second);
  }
  std::fputs(app.help().c_str(), stderr);
  return exit_with(ExitCode::not_started);
}

}  // namespace sluice::command
