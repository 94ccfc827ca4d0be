// Assembles the `sluice` command from its subcommands, runs the one that was chosen, and reports what it throws.

#include <cerrno>
#include <cstdio>
#include <system_error>

#include <sluice/storage/metadata/database.hpp>
#include <sluice/tools/api/inspect_operations.hpp>
#include <sluice/tools/cli/commands.hpp>
#include <sluice/tools/cli/process_limits.hpp>
#include <sluice/tools/cluster/commands.hpp>
#include <sluice/tools/command/process_usage.hpp>
#include <sluice/tools/inspect/commands.hpp>

namespace sluice::cli {
namespace {

using command::ExitCode;

/// The kernel gives a process's start time only to 10 ms. Before main(), the loader was on the CPU nearly all the time.
TimePoint estimate_process_start() { return std::chrono::system_clock::now() - command::process_cpu_time(); }

/// In the order of `--help`.
void add_commands(command::Command sluice, TimePoint process_start) {
  add_init_command(sluice);
  add_run_command(sluice, process_start);
  add_validate_command(sluice);
  add_import_command(sluice);
  add_test_command(sluice);
  add_expr_command(sluice);
  add_catalog_commands(sluice);
  inspect::add_inspect_commands(sluice, api::ask_running_flow);
  add_live_commands(sluice);
  add_backup_command(sluice);
  add_user_commands(sluice);
  cluster_tools::add_cluster_commands(sluice);
  add_manual_command(sluice);
  add_completion_command(sluice);
}

/// If a process in another container has the database open under this process's id, tries again in a child.
ExitCode run_under_free_process_id(const command::Action& action) {
  for (;;) {
    try {
      return action();
    } catch (const metadata::ProcessIdTaken&) {
      if (const std::optional<int> code = continue_in_child()) return static_cast<ExitCode>(*code);
    }
  }
}

ExitCode run(int argc, char** argv) {
  const TimePoint process_start = estimate_process_start();
  fit_address_space();
  keep_freed_buffers();
  const ExitCode code = run_under_free_process_id(
      command::parse_command_line(argc, argv, [&](command::Command sluice) { add_commands(sluice, process_start); }));
  if (std::fflush(stdout) != 0) throw std::system_error(errno, std::generic_category(), "cannot write the result");
  return code;
}

}  // namespace
}  // namespace sluice::cli

int main(int argc, char** argv) {
  using sluice::command::ExitCode;
  try {
    return static_cast<int>(sluice::cli::run(argc, argv));
  } catch (const sluice::Exception& error) {
    std::fprintf(stderr, "sluice: %s\n", error.what());
    return static_cast<int>(ExitCode::not_started);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "sluice: %s\n", error.what());
    return static_cast<int>(ExitCode::failed);
  }
}
