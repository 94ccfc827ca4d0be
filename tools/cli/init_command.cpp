#include <array>
#include <filesystem>
#include <memory>

#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/os/file_system.hpp>
#include <sluice/tools/cli/commands.hpp>
#include <sluice/tools/command/shared_options.hpp>

namespace sluice::cli {
namespace {

using command::Command;
using command::ExitCode;

namespace fs = std::filesystem;

constexpr std::string_view flow = R"({
  "name": "errors",
  "description": "Takes each file that lands in `in`, and writes its lines that hold a word to `out`.",
  "parameters": { "in": "in", "out": "out", "word": "ERROR" },
  "processors": {
    // `sluice list` shows all types, and `sluice describe RouteText` the properties of one.
    "read":  { "type": "GetFile", "properties": { "Input Directory": "#{in}" } },
    "sift":  { "type": "RouteText", "terminate": ["original", "unmatched"],
               "properties": { "Matching Strategy": "Contains", "found": "#{word}" } },
    "write": { "type": "PutFile", "terminate": ["success"], "properties": { "Directory": "#{out}" } }
  },
  "connections": [
    { "from": "read", "on": "success", "to": "sift" },
    { "from": "sift", "on": "found",   "to": "write" }
  ]
}
)";

constexpr std::string_view test = R"({
  "tests": [
    {
      "name": "writes only the lines that hold the word",
      "flow": "flow.json",
      "parameters": { "out": "#{test.directory}" },
      "inputs": [
        { "to": "sift", "attributes": { "filename": "a.log" }, "content": "INFO started\nERROR disk full\n" }
      ],
      "expect": {
        "write.success": [{ "attributes": { "filename": "a.log" }, "content": "ERROR disk full\n" }]
      }
    }
  ]
}
)";

constexpr auto next_steps = R"(  sluice test flow.test.json
  echo 'ERROR disk full' > in/a.log
  sluice run flow.json --once
  cat out/a.log
)";

/// Throws Error, and writes nothing, if either file exists.
ExitCode init_command(const std::string& directory) {
  const fs::path root = directory;
  const std::array files{std::pair(root / "flow.json", flow), std::pair(root / "flow.test.json", test)};
  std::error_code error;
  for (const auto& [path, text] : files) {
    if (!fs::exists(fs::symlink_status(path, error))) continue;
    throw Error("{} is there already; name another directory", quote(path.string()));
  }
  fs::create_directories(root / "in", error);
  if (error) throw FileError("create", (root / "in").string(), error.value());
  for (const auto& [path, text] : files) FileSystem().open(path, OpenMode::create)->write(0, text);
  fmt::print("Wrote flow.json and flow.test.json in {}. Try this there:\n\n{}", printable(fs::canonical(root).string()),
             next_steps);
  return ExitCode::fine;
}

}  // namespace

void add_init_command(Command sluice) {
  const auto directory = std::make_shared<std::string>(".");
  const Command init = sluice.subcommand("init", "Write a starter flow and its test");
  command::add_path(init, "DIR", "TEXT", *directory, "Where to write them (default: the current directory)");
  init.on_run([directory] { return init_command(*directory); });
}

}  // namespace sluice::cli
