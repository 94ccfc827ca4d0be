#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <system_error>

#include <sluice/config/nifi/import.hpp>
#include <sluice/tools/command/catalog.hpp>
#include <sluice/tools/command/commands.hpp>
#include <sluice/tools/command/text_table.hpp>

namespace sluice::command {
namespace {

void write_file(const std::string& path, const std::string& text) {
  std::ofstream file(path, std::ios::binary);
  file << text;
  file.close();
  if (!file) throw Error("cannot write {}: {}", quote(path), std::generic_category().message(errno));
}

}  // namespace

ExitCode import_command(const std::string& nifi_file, const std::string& output) {
  std::error_code ignored;
  if (std::filesystem::equivalent(nifi_file, output, ignored)) {
    throw Error("{} is the NiFi file itself; name another file to write", quote(output));
  }
  const Catalog catalog = command_catalog().without_loading();
  nifi::ImportedFlow imported;
  try {
    imported = nifi::import_nifi(nifi::parse_flow_document(read_document(nifi_file)), nifi_file, {.catalog = &catalog});
  } catch (const JsonError& error) {
    print_problems({{true, nifi_file, error.line(), error.what()}});
    return ExitCode::not_started;
  }

  const std::string text = to_wrapped_text(imported.file) + "\n";
  if (output.empty()) {
    fmt::print("{}", text);
  } else {
    write_file(output, text);
  }
  const Problems& problems = imported.checked.problems;
  print_problems(problems);
  if (!has_errors(problems)) return ExitCode::fine;
  fmt::print(stderr, "sluice: the flow is written, but will not run until you settle {}\n",
             counted(std::ranges::count_if(problems, &Problem::is_error), "error"));
  return ExitCode::failed;
}

}  // namespace sluice::command
