#pragma once

// The commands that inspect or repair a data directory. docs/guides/inspecting.md describes them. The command line and
// the API call the same handlers.

#include <sluice/tools/inspect/request_options.hpp>

namespace sluice::inspect {

/// Declares all of the commands below. Each tries `ask` before it opens the data directory itself.
void add_inspect_commands(command::Command sluice, AskRunningFlow ask);

void add_status_command(command::Command sluice, const RequestOptions& options);
command::ExitCode status_command(const Request& request);

void add_check_command(command::Command sluice, const RequestOptions& options);
command::ExitCode check_command(const Request& request);

void add_graph_command(command::Command sluice, const RequestOptions& options);
command::ExitCode graph_command(const Request& request);

void add_counters_command(command::Command sluice, const RequestOptions& options);
command::ExitCode counters_command(const Request& request);

void add_queue_commands(command::Command sluice, const RequestOptions& options);
command::ExitCode list_queues_command(const Request& request);
command::ExitCode list_flowfiles_command(const Request& request);
command::ExitCode show_queued_command(const Request& request);
command::ExitCode move_queued_command(const Request& request);
command::ExitCode purge_queued_command(const Request& request);

void add_signal_commands(command::Command sluice, const RequestOptions& options);
command::ExitCode list_signals_command(const Request& request);
command::ExitCode set_signal_command(const Request& request);
command::ExitCode clear_signal_command(const Request& request);

void add_dead_letter_commands(command::Command sluice, const RequestOptions& options);
command::ExitCode list_dead_letters_command(const Request& request);
command::ExitCode show_dead_letter_command(const Request& request);
command::ExitCode replay_dead_letters_command(const Request& request);
command::ExitCode export_dead_letters_command(const Request& request);
command::ExitCode purge_dead_letters_command(const Request& request);

void add_provenance_commands(command::Command sluice, const RequestOptions& options);
command::ExitCode search_events_command(const Request& request);
command::ExitCode lineage_command(const Request& request);
command::ExitCode show_event_command(const Request& request);
command::ExitCode event_content_command(const Request& request);
command::ExitCode replay_event_command(const Request& request);

}  // namespace sluice::inspect
