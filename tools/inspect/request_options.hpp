#pragma once

// Declaring the options of the inspecting commands, all of which fill in a Request.

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include <sluice/tools/command/command_line.hpp>
#include <sluice/tools/inspect/request.hpp>

namespace sluice::inspect {

/// Has the running flow perform a request through its API. Returns nothing if the command must open the data directory
/// itself.
using AskRunningFlow = std::optional<command::ExitCode> (*)(Handler handler, const Request& request);

/// Owns the Request that the command line fills in. A command and its subcommands share it, so an option may come
/// before or after the subcommand's name.
class RequestOptions {
 public:
  explicit RequestOptions(AskRunningFlow ask) : ask_(ask) {}

  Request& request() const { return *request_; }

  /// Adds a command that has `--data` and `--json`, and is performed by `handler`.
  command::Command add_command(command::Command parent, const std::string& name, const std::string& help,
                               Handler handler) const;
  /// The same without `--json`, for a command that prints only content.
  command::Command add_content_command(command::Command parent, const std::string& name, const std::string& help,
                                       Handler handler) const;

  /// For a command whose handler depends on its options. It replaces the handler given to add_command().
  void choose_handler(command::Command command, std::function<Handler(const Request&)> choose) const;

  /// `--limit` for a listing, where 0 means all.
  void add_listing_limit(command::Command command,
                         const std::string& help = "List at most this many; 0 lists all (default: 50)") const;
  /// `--limit` for a command that changes or copies flowfiles.
  void add_change_limit(command::Command command) const;
  /// `--uuid` and `--attr`.
  void add_selection(command::Command command) const;
  /// `--content`, for a command that shows a flowfile.
  void add_content_flag(command::Command command) const;

 private:
  void add_limit(command::Command command, std::int64_t least, const std::string& help) const;

  AskRunningFlow ask_;
  std::shared_ptr<Request> request_ = std::make_shared<Request>();
};

/// Adds an option that refuses an empty value, which as a filter would select everything. `target` is a variable or a
/// Command::Setter.
command::Option add_text(command::Command command, const std::string& name, const std::string& value_name,
                         auto&& target, const std::string& help) {
  return command.option(name, target, help).value_name(value_name).not_empty("it is empty");
}

}  // namespace sluice::inspect
