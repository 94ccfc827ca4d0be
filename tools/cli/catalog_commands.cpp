#include <sluice/config/reference/reference.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/tools/command/catalog.hpp>
#include <sluice/tools/command/commands.hpp>
#include <sluice/tools/command/text_table.hpp>

namespace sluice::command {

ExitCode list_command(ListFormat listing) {
  const Catalog& catalog = command_catalog();
  for (const auto& [name, info] : catalog.modules()) {
    if (!info.problem.empty()) fmt::print(stderr, "sluice: warning: {}\n", info.problem);
  }
  if (listing == ListFormat::markdown) {
    fmt::print("{}", reference::reference_page(catalog));
  } else if (listing == ListFormat::json) {
    const Json manuals =
        Json::array_of(catalog.specs(), [](const auto& entry) { return reference::manual_json(*entry.second); });
    fmt::print("{}\n", to_indented_text(manuals));
  } else {
    TextTable table("<<");
    for (const auto& [type, spec] : catalog.specs()) table.add({type, spec->summary});
    fmt::print("{}", table.text());
  }
  return ExitCode::fine;
}

ExitCode describe_command(const std::string& type, bool json) {
  const Catalog& catalog = command_catalog();
  for (const auto& [name, spec] : catalog.specs()) {
    if (!equals_ignoring_case(name, type)) continue;
    fmt::print("{}", json ? to_indented_text(reference::manual_json(*spec)) + "\n" : reference::manual_text(*spec));
    return ExitCode::fine;
  }
  if (const auto reason = catalog.why_unavailable(type)) throw Error(*reason);
  throw Error("unknown type {}; {}", quote(type), suggest(type, catalog.types()));
}

ExitCode schema_command() {
  fmt::print("{}\n", to_indented_text(reference::flow_schema(command_catalog())));
  return ExitCode::fine;
}

}  // namespace sluice::command
