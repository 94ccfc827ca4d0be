#pragma once

// How a subcommand of `sluice` declares its options and says what to run:
//
//     void add_greet_command(Command sluice) {
//       const auto name = std::make_shared<std::string>();
//       const Command greet = sluice.subcommand("greet", "Say hello");
//       greet.option("NAME", *name, "Who to greet").required();
//       greet.on_run([name] { return say_hello(*name); });
//     }
//
// `--help`, the manual page and the shells' completions are all generated from these declarations. The parser is CLI11,
// which is slow to compile, so only command_line.cpp includes it.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <sluice/flows/base/error.hpp>
#include <sluice/tools/command/exit_code.hpp>
#include <sluice/tools/command/usage.hpp>

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
class Option;
}  // namespace CLI

namespace sluice::command {

/// Thrown while parsing, for a value that an option does not accept. The user is also told to try `--help`.
class UsageError : public Error {
 public:
  using Error::Error;
};

/// Performs the command that the user chose. It runs after the parser is gone, so it must own its arguments.
using Action = std::function<ExitCode()>;

struct Declarations;

/// A handle to an option or a positional argument, valid until parse_command_line() returns.
class Option {
 public:
  Option(CLI::Option& option, Declarations& declarations) : option_(&option), declarations_(&declarations) {}

  /// What the help calls the value, such as `FILE`.
  Option value_name(const std::string& name) const;
  /// Shows the variable's initial value in the help.
  Option show_default() const;
  /// Values that the shells' completions offer. Other values are accepted too.
  Option suggest(std::function<std::vector<std::string>()> values) const;

  Option required(bool is_required = true) const;
  /// `other` is an option of the same command that has been declared already.
  Option needs(const std::string& other) const;
  Option excludes(const std::string& other) const;

  /// Refuses an empty value with this message. An empty value is most often a shell variable that was never set.
  Option not_empty(const std::string& message) const;
  /// Accepts any letter case, and stores the value as it is spelled here.
  Option one_of(const std::vector<std::string>& choices) const;
  Option between(int least, int most) const;
  Option positive() const;

  /// For a list: each use of the option takes one word, so a positional argument may follow it.
  Option one_word_each() const;
  /// For a list: `a,b` is two values.
  Option comma_separated() const;

 private:
  CLI::Option* option_;
  Declarations* declarations_;
};

/// A handle to `sluice` or one of its subcommands, valid until parse_command_line() returns.
///
/// A name is `--long`, `-s,--long`, or a word in capitals for a positional argument. Parsing writes to the variables
/// that are passed here.
class Command {
 public:
  using Setter = std::function<void(const std::string& value)>;

  Command(CLI::App& app, Declarations& declarations) : app_(&app), declarations_(&declarations) {}

  Command subcommand(const std::string& name, const std::string& help) const;
  void require_subcommands(std::size_t least, std::size_t most) const;
  /// Refuses this command together with that option of its parent.
  void excludes_parent_option(const std::string& name) const;

  Option flag(const std::string& name, bool& value, const std::string& help) const;
  Option option(const std::string& name, std::string& value, const std::string& help) const;
  Option option(const std::string& name, std::optional<std::string>& value, const std::string& help) const;
  Option option(const std::string& name, std::vector<std::string>& values, const std::string& help) const;
  Option option(const std::string& name, std::uint64_t& value, const std::string& help) const;
  Option option(const std::string& name, std::optional<std::uint64_t>& value, const std::string& help) const;
  /// `set` may throw UsageError.
  Option option(const std::string& name, const Setter& set, const std::string& help) const;
  /// An option that may be given many times. `add` is called for each value, and may throw UsageError.
  Option repeated_option(const std::string& name, const Setter& add, const std::string& help) const;

  /// Called if this command was chosen, when all options have been parsed. It may throw UsageError.
  void after_parsing(std::function<void()> check) const;
  /// For after_parsing().
  bool was_given(const std::string& name) const;

  /// If the user names a command and then its subcommand, only the subcommand's action runs.
  void on_run(Action action) const;

  /// This command and all below it, as they have been declared so far.
  Usage usage() const;

 private:
  CLI::App* app_;
  Declarations* declarations_;
};

/// Has `declare` add the subcommands of `sluice`, parses the arguments, and returns what to run. For `--help`,
/// `--version` and bad usage it prints the answer itself, and the action only gives the exit code. Throws Error for an
/// unknown command.
Action parse_command_line(int argc, char** argv, const std::function<void(Command sluice)>& declare);

}  // namespace sluice::command
