#include <algorithm>
#include <memory>

#include <fmt/format.h>

#include <sluice/flows/base/spelling.hpp>
#include <sluice/tools/cli/commands.hpp>
#include <sluice/tools/command/usage.hpp>

namespace sluice::cli {
namespace {

using command::Command;
using command::ExitCode;
using command::Usage;

struct Arguments {
  std::string shell;
  Usage usage;
};

/// Where it offers nothing, bash falls back on file names.
constexpr auto bash_driver = R"sh(
_sluice() {
  local command=sluice word=${COMP_WORDS[COMP_CWORD]} commands options words index option
  local -A values
  _sluice_look_up "$command"
  for ((index = 1; index < COMP_CWORD; index++)); do
    if [[ " $commands " == *" ${COMP_WORDS[index]} "* ]]; then
      command+=" ${COMP_WORDS[index]}"
      _sluice_look_up "$command"
    fi
  done
  words="$commands $words"
  [[ $word != -* ]] || words=$options
  for option in "${!values[@]}"; do
    [[ $option != "${COMP_WORDS[COMP_CWORD - 1]}" ]] || words=${values[$option]}
  done
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}

complete -o default -o bashdefault -F _sluice sluice
)sh";

std::string bash_case(const Usage& command) {
  std::string options;
  std::string values;
  for (const Usage::Option& option : command.options) {
    for (const std::string& name : option.names) {
      options += " " + name;
      if (!option.value.empty()) values += fmt::format(" [{}]='{}'", name, fmt::join(option.choices, " "));
    }
  }
  std::string words;
  for (const Usage::Option& argument : command.arguments) words += fmt::to_string(fmt::join(argument.choices, " "));
  return fmt::format("    '{}') commands='{}' words='{}' options='{}' values=({}) ;;\n", command.path,
                     fmt::join(names_of(command.commands), " "), words, options, values);
}

/// For the inside of single quotes, in a specification for `_arguments`.
std::string zsh_escaped(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    if (std::string_view("[]:\\$`").find(letter) != std::string_view::npos) escaped += '\\';
    escaped += letter == '\'' ? R"('\'')" : std::string(1, letter);
  }
  return escaped;
}

std::string zsh_value(const std::string& name, const Usage::Option& option) {
  return fmt::format(":{}:{}", zsh_escaped(name),
                     option.choices.empty() ? "_files" : fmt::format("({})", fmt::join(option.choices, " ")));
}

std::string zsh_name(const Usage& command) {
  std::string name = "_" + command.path;
  std::ranges::replace(name, ' ', '_');
  return name;
}

std::string zsh_function(const Usage& command) {
  std::vector<std::string> specifications;
  for (const Usage::Option& option : command.options) {
    const std::string value = option.value.empty() ? "" : zsh_value(option.value, option);
    for (const std::string& name : option.names) {
      specifications.push_back(fmt::format("'*{}[{}]{}'", name, zsh_escaped(option.help), value));
    }
  }
  if (command.commands.empty()) {
    for (const Usage::Option& argument : command.arguments) {
      specifications.push_back(
          fmt::format("'{}{}'", argument.is_list ? "*" : "", zsh_value(argument.names[0], argument)));
    }
    return fmt::format("{}() {{\n  _arguments \\\n    {}\n}}\n\n", zsh_name(command),
                       fmt::join(specifications, " \\\n    "));
  }
  std::string commands;
  for (const Usage& below : command.commands)
    commands += fmt::format("    '{}:{}'\n", below.name, zsh_escaped(below.help));
  return fmt::format(R"({0}() {{
  local context state state_descr line
  local -A opt_args
  local -a below=(
{1}  )
  _arguments \
    {2} \
    '1:command:->command' '*::argument:->argument'
  case $state in
    command) _describe command below ;;
    argument) (( $+functions[{0}_$line[1]] )) && {0}_$line[1] ;;
  esac
}}

)",
                     zsh_name(command), commands, fmt::join(specifications, " \\\n    "));
}

std::string bash_completion(const Usage& usage) {
  std::string script = "_sluice_look_up() {\n  case $1 in\n";
  usage.for_each([&](const Usage& command) { script += bash_case(command); });
  return script + "  esac\n}\n" + bash_driver;
}

std::string zsh_completion(const Usage& usage) {
  std::string script = "#compdef sluice\n\n";
  usage.for_each([&](const Usage& command) { script += zsh_function(command); });
  return script + "_sluice \"$@\"\n";
}

}  // namespace

void add_completion_command(Command sluice) {
  const auto arguments = std::make_shared<Arguments>();
  const Command completion = sluice.subcommand("completion", "Print a shell's completion script");
  completion.option("SHELL", arguments->shell, "The shell").one_of({"bash", "zsh"}).required();
  completion.after_parsing([arguments, sluice] { arguments->usage = sluice.usage(); });
  completion.on_run([arguments] {
    fmt::print("{}", (arguments->shell == "bash" ? bash_completion : zsh_completion)(arguments->usage));
    return ExitCode::fine;
  });
}

}  // namespace sluice::cli
