#include <sluice/tools/inspect/commands.hpp>

namespace sluice::inspect {

void add_inspect_commands(command::Command sluice, AskRunningFlow ask) {
  const RequestOptions options(ask);
  for (const auto add : {add_status_command, add_queue_commands, add_signal_commands, add_dead_letter_commands,
                         add_provenance_commands, add_counters_command, add_check_command, add_graph_command}) {
    add(sluice, options);
  }
}

}  // namespace sluice::inspect
