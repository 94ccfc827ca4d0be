#pragma once

// The commands that look at a data directory or repair it. docs/guides/inspecting.md describes them.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <sluice/tools/command/commands.hpp>
#include <sluice/tools/inspect/output.hpp>

namespace sluice {
class Engine;
struct Flow;
}  // namespace sluice

namespace sluice::inspect {

/// What the command line or a call of the API says, as it was typed. Each command reads the parts that it has options
/// for.
struct Request {
  template <class... Arguments>
  void print(fmt::format_string<Arguments...> format, Arguments&&... arguments) const {
    output->write(fmt::format(format, std::forward<Arguments>(arguments)...));
  }

  Output* output = &Output::standard();
  Engine* engine = nullptr;             ///< if it is this process that runs the flow
  std::shared_ptr<const Flow> running;  ///< that flow

  std::optional<std::string> data_directory;
  std::optional<std::string> typed_directory;  ///< what a client calls the same, for the commands that it is told of
  bool json = false;
  std::optional<std::uint64_t> limit;

  std::string subject;  ///< a queue, uuid, signal or directory
  std::string to;
  std::vector<std::string> uuids;
  Parameters attributes;
  bool content = false;
  bool all = false;
  bool disk = false;

  std::optional<std::string> processor;
  std::optional<std::string> reason;
  std::optional<std::string> newer_than;
  std::optional<std::string> older_than;

  std::optional<std::string> service;
  std::optional<std::string> counter;
  std::string value;

  std::optional<std::string> filename;
  std::vector<std::string> kinds;
  std::optional<std::string> since;
  std::optional<std::string> until;
  std::optional<std::uint64_t> below;
  std::optional<std::uint64_t> event;
  bool before = false;  ///< the content as it came to the processor

  command::FlowArguments flow;
  std::string format = "dot";
};

using Command = command::ExitCode (*)(const Request&);

command::ExitCode status_command(const Request& request);
command::ExitCode check_command(const Request& request);
command::ExitCode graph_command(const Request& request);

command::ExitCode counters_command(const Request& request);

command::ExitCode list_places_command(const Request& request);
command::ExitCode list_queue_command(const Request& request);
command::ExitCode show_queued_command(const Request& request);
command::ExitCode move_queued_command(const Request& request);
command::ExitCode purge_queued_command(const Request& request);

command::ExitCode list_signals_command(const Request& request);
command::ExitCode set_signal_command(const Request& request);
command::ExitCode clear_signal_command(const Request& request);

command::ExitCode list_dead_letters_command(const Request& request);
command::ExitCode show_dead_letter_command(const Request& request);
command::ExitCode replay_dead_letters_command(const Request& request);
command::ExitCode export_dead_letters_command(const Request& request);
command::ExitCode purge_dead_letters_command(const Request& request);

command::ExitCode search_events_command(const Request& request);
command::ExitCode lineage_command(const Request& request);
command::ExitCode show_event_command(const Request& request);
command::ExitCode event_content_command(const Request& request);
command::ExitCode replay_event_command(const Request& request);

}  // namespace sluice::inspect
