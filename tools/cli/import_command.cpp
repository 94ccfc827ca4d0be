#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <memory>
#include <system_error>

#include <sluice/config/nifi/import.hpp>
#include <sluice/tools/cli/commands.hpp>
#include <sluice/tools/command/catalog.hpp>
#include <sluice/tools/command/shared_options.hpp>
#include <sluice/tools/command/text_table.hpp>

namespace sluice::cli {
namespace {

using command::Command;
using command::ExitCode;

struct Arguments {
  std::string nifi_file;
  std::string output;  ///< empty for stdout
};

void write_file(const std::string& path, const std::string& text) {
  std::ofstream file(path, std::ios::binary);
  file << text;
  file.close();
  if (!file) throw Error("cannot write {}: {}", quote(path), std::generic_category().message(errno));
}

ExitCode import_command(const std::string& nifi_file, const std::string& output) {
  std::error_code ignored;
  if (std::filesystem::equivalent(nifi_file, output, ignored)) {
    throw Error("{} is the NiFi file itself; name another file to write", quote(output));
  }
  const Catalog catalog = command::command_catalog().without_loading();
  nifi::ImportedFlow imported;
  try {
    imported = nifi::import_nifi(nifi::parse_flow_document(read_document(nifi_file)), nifi_file,
                                 {.catalog = &catalog, .runs_scripts = false});
  } catch (const JsonError& error) {
    command::print_problems({{true, nifi_file, error.line(), error.what()}});
    return ExitCode::not_started;
  }

  const std::string text = to_wrapped_text(imported.file) + "\n";
  if (output.empty()) {
    fmt::print("{}", text);
  } else {
    write_file(output, text);
  }
  const Problems& problems = imported.checked.problems;
  command::print_problems(problems);
  if (!has_errors(problems)) return ExitCode::fine;
  fmt::print(stderr, "sluice: the flow is written, but will not run until you fix {}\n",
             command::counted(std::ranges::count_if(problems, &Problem::is_error), "error"));
  return ExitCode::failed;
}

}  // namespace

void add_import_command(Command sluice) {
  const auto arguments = std::make_shared<Arguments>();
  const Command convert = sluice.subcommand("import", "Convert a NiFi flow, and list what cannot be converted");
  convert.option("NIFI_FILE", arguments->nifi_file, "A flow definition, snapshot, template or flow.json.gz").required();
  command::add_path(convert, "-o,--output", "FLOW", arguments->output, "The flow file to write (default: stdout)");
  command::add_plugins(convert);
  convert.on_run([arguments] { return import_command(arguments->nifi_file, arguments->output); });
}

}  // namespace sluice::cli
