#include <cstdio>

#include <sluice/flows/base/text.hpp>
#include <sluice/tools/command/catalog.hpp>
#include <sluice/tools/command/commands.hpp>
#include <sluice/tools/command/console.hpp>
#include <sluice/tools/flowtest/flow_test.hpp>

namespace sluice::command {

ExitCode test_command(const std::vector<std::string>& files, const std::string& log_level, bool live, bool json) {
  std::vector<flowtest::FlowTest> tests;
  bool readable = true;
  for (const std::string& file : files) {
    const Problems problems = flowtest::read_test_file(file, tests);
    print_problems(problems);
    readable = readable && !has_errors(problems);
  }
  if (!readable) return ExitCode::not_started;

  const Console console(log_level);
  Json results = Json::array();
  std::size_t failed = 0;
  for (flowtest::FlowTest& test : tests) {
    test.all_live = live;
    const std::vector<std::string> failures = flowtest::run_test(test, command_catalog(), console.logger());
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

}  // namespace sluice::command
