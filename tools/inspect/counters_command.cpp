#include <sluice/config/json/json.hpp>
#include <sluice/flows/sdk/counters.hpp>
#include <sluice/storage/store/staged_table.hpp>
#include <sluice/tools/command/text_table.hpp>
#include <sluice/tools/inspect/commands.hpp>
#include <sluice/tools/inspect/opened_directory.hpp>

namespace sluice::inspect {

command::ExitCode counters_command(const Request& request) {
  const OpenedDirectory opened(request);
  Json json = Json::object();
  command::TextTable table("<>");
  table.add({"counter", "value"});
  for (const auto& [name, value] : read_counters(store::StagedTable(opened.store, store::shared_state_prefix))) {
    json.add(name, value);
    table.add({name, std::to_string(value)});
  }
  request.print("{}", request.json         ? to_text(json) + "\n"
                      : json.items.empty() ? "No UpdateCounter has counted anything.\n"
                                           : table.text());
  return command::ExitCode::fine;
}

void add_counters_command(command::Command sluice, const RequestOptions& options) {
  options.add_command(sluice, "counters", "Print the counters of UpdateCounter", counters_command);
}

}  // namespace sluice::inspect
