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
  const auto shared = read_counters(store::StagedTable(opened.store, store::shared_state_prefix));
  CounterSums sums(shared.begin(), shared.end());
  for (const store::Topology::ProcessorInfo& info : opened.flow.topology().processors)
    read_own_counters(store::StagedTable(opened.store, store::state_prefix(info.name, info.type)), sums);
  for (const auto& [name, value] : sums) {
    json.add(name, value);
    table.add({name, std::to_string(value)});
  }
  request.print("{}", request.json         ? to_text(json) + "\n"
                      : json.items.empty() ? "No UpdateCounter or script has counted anything.\n"
                                           : table.text());
  return command::ExitCode::fine;
}

void add_counters_command(command::Command sluice, const RequestOptions& options) {
  options.add_command(sluice, "counters", "Print the counters of UpdateCounter and of scripts", counters_command);
}

}  // namespace sluice::inspect
