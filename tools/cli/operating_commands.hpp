#pragma once

// The commands for a flow that is in service. docs/guides/operating.md describes them.

#include <cstdint>
#include <optional>
#include <string>

#include <sluice/tools/command/commands.hpp>

namespace sluice::cli {

struct OperatingArguments {
  std::string data_directory = command::RunArguments().data_directory;
  bool json = false;
  std::string subject;  ///< a connection, directory or user
  std::optional<std::uint64_t> count;
  std::string role = "viewer";
  bool password = false;
};

command::ExitCode open_command(const OperatingArguments& arguments);
command::ExitCode top_command(const OperatingArguments& arguments);
command::ExitCode tap_command(const OperatingArguments& arguments);
command::ExitCode backup_command(const OperatingArguments& arguments);

command::ExitCode list_users_command(const OperatingArguments& arguments);
command::ExitCode add_user_command(const OperatingArguments& arguments);
command::ExitCode reset_user_command(const OperatingArguments& arguments);
command::ExitCode remove_user_command(const OperatingArguments& arguments);

}  // namespace sluice::cli
