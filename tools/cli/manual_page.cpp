#include <memory>

#include <fmt/format.h>

#include <sluice/tools/cli/commands.hpp>
#include <sluice/tools/command/usage.hpp>
#include <sluice/version.hpp>

namespace sluice::cli {
namespace {

using command::Command;
using command::ExitCode;
using command::Usage;

constexpr auto opening = R"(.SH NAME
sluice \- run durable dataflows from one JSON file
.SH SYNOPSIS
.B sluice
.I COMMAND
.RI [ OPTIONS ]
.SH DESCRIPTION
A flow is a JSON file of processors and the queues between them.
Sluice runs it on a data directory, where everything that is queued survives a crash.
To begin, try
.BR "sluice init" .
.PP
Results go to stdout, and logs and errors to stderr.
Every command takes
.BR \-\-help ,
and
.B sluice \-\-version
prints the version.
.SH COMMANDS
)";

constexpr auto closing = R"(.SH EXIT STATUS
.TP
0
Success.
.TP
1
The work ran, but something failed or is unfinished.
.TP
2
The command could not start, and changed nothing.
.SH SIGNALS
SIGINT and SIGTERM stop
.B sluice run
cleanly, and SIGHUP makes it reload its flow.
.SH FILES
.TP
.I ./sluice\-data
The data directory, unless
.B \-\-data
names another.
.TP
.I /var/lib/sluice/flow.json
The flow that
.I sluice.service
runs.
.SH SEE ALSO
The full manual and the examples are in
.I share/doc/sluice
under the prefix where Sluice is installed.
)";

std::string escaped(std::string_view text) {
  std::string roff;
  for (const char letter : text) {
    if (letter == '-') {
      roff += "\\-";
    } else if (letter == '\\') {
      roff += "\\e";
    } else if (letter == '\'') {
      roff += "\\(aq";
    } else {
      roff += letter;
    }
  }
  return roff;
}

std::string entry(const std::string& head, const std::string& help) {
  return fmt::format(".TP\n{}\n\\&{}\n", head, escaped(help));
}

std::string section(const Usage& command) {
  std::string synopsis = command.path;
  std::string entries;
  for (const Usage::Option& argument : command.arguments) {
    const std::string name = argument.names.front() + (argument.is_list ? "..." : "");
    synopsis += argument.is_required ? " " + name : " [" + name + "]";
    entries += entry(fmt::format("\\fI{}\\fR", escaped(argument.names.front())), argument.help);
  }
  for (const Usage::Option& option : command.options) {
    if (option.names.back() == "--help") continue;
    std::string head = fmt::format("\\fB{}\\fR", escaped(fmt::to_string(fmt::join(option.names, ", "))));
    const std::string value = option.choices.empty() ? option.value : fmt::to_string(fmt::join(option.choices, "|"));
    if (!value.empty()) head += fmt::format(" \\fI{}\\fR", escaped(value));
    entries += entry(head, option.help);
  }
  return fmt::format(".SS {}\n\\&{}.\n{}", escaped(synopsis), escaped(command.help), entries);
}

std::string manual_page(const Usage& usage) {
  std::string page = fmt::format(".TH SLUICE 1 \"\" \"Sluice {}\"\n.ad l\n.nh\n{}", SLUICE_VERSION, opening);
  for (const Usage& top : usage.commands) top.for_each([&](const Usage& command) { page += section(command); });
  return page + closing;
}

}  // namespace

void add_manual_command(Command sluice) {
  const auto usage = std::make_shared<Usage>();
  const Command manual = sluice.subcommand("manual", "Print the manual page, in roff");
  manual.after_parsing([usage, sluice] { *usage = sluice.usage(); });
  manual.on_run([usage] {
    fmt::print("{}", manual_page(*usage));
    return ExitCode::fine;
  });
}

}  // namespace sluice::cli
