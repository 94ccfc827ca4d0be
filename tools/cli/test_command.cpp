#include <cstdio>
#include <memory>

#include <sluice/flows/base/text.hpp>
#include <sluice/tools/cli/commands.hpp>
#include <sluice/tools/command/catalog.hpp>
#include <sluice/tools/command/console.hpp>
#include <sluice/tools/command/shared_options.hpp>
#include <sluice/tools/flowtest/flow_test.hpp>

namespace sluice::cli {
namespace {

using command::Command;
using command::ExitCode;

struct Arguments {
  std::vector<std::string> files;
  std::string log_level = "off";
  bool live = false;
  bool json = false;
};

ExitCode test_command(const Arguments& arguments) {
  const auto& [files, log_level, live, json] = arguments;
  std::vector<flowtest::FlowTest> tests;
  bool readable = true;
  for (const std::string& file : files) {
    const Problems problems = flowtest::read_test_file(file, tests);
    command::print_problems(problems);
    readable = readable && !has_errors(problems);
  }
  if (!readable) return ExitCode::not_started;

  const command::Console console(log_level);
  Json results = Json::array();
  std::size_t failed = 0;
  for (flowtest::FlowTest& test : tests) {
    test.all_live = live;
    const std::vector<std::string> failures = flowtest::run_test(test, command::command_catalog(), console.logger());
    if (!failures.empty()) ++failed;
    if (json) {
      results.items.push_back(Json::object({{"file", test.file},
                                            {"line", test.line},
                                            {"name", test.name},
                                            {"passed", failures.empty()},
                                            {"failures", Json::array_of(failures, std::identity())}}));
    } else if (!failures.empty()) {
      fmt::print("FAILED {} ({}:{})\n", printable(test.name), printable(test.file), test.line);
      for (const std::string& failure : failures) fmt::print("  {}\n", failure);
      std::fflush(stdout);
    }
  }

  const std::size_t passed = tests.size() - failed;
  if (json) {
    fmt::print("{}\n", to_indented_text(Json::object({{"passed", passed}, {"failed", failed}, {"tests", results}})));
    std::fflush(stdout);
  }
  fmt::print(json ? stderr : stdout, "{} passed, {} failed\n", passed, failed);
  return failed == 0 ? ExitCode::fine : ExitCode::failed;
}

}  // namespace

void add_test_command(Command sluice) {
  const auto arguments = std::make_shared<Arguments>();
  const Command test = sluice.subcommand("test", "Run flow tests");
  test.option("FILE", arguments->files, "Flow test files").required();
  test.flag("--live", arguments->live,
            "Use real files, servers, databases and programs, in place of stubs and stand-ins");
  command::add_log_level(test, arguments->log_level);
  command::add_json(test, arguments->json);
  command::add_plugins(test);
  test.on_run([arguments] { return test_command(*arguments); });
}

}  // namespace sluice::cli
