#include <memory>

#include <sluice/config/flow/missing_types.hpp>
#include <sluice/config/reference/reference.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/tools/cli/commands.hpp>
#include <sluice/tools/command/catalog.hpp>
#include <sluice/tools/command/shared_options.hpp>
#include <sluice/tools/command/text_table.hpp>

namespace sluice::cli {
namespace {

using command::Command;
using command::ExitCode;

struct Arguments {
  std::string type;
  bool markdown = false;
  bool json = false;
};

std::vector<std::string> type_names() {
  const auto types = command::command_catalog().types();
  return {types.begin(), types.end()};
}

ExitCode list_command(const Arguments& arguments) {
  const Catalog& catalog = command::command_catalog();
  for (const auto& [name, info] : catalog.modules()) {
    if (!info.problem.empty()) fmt::print(stderr, "sluice: warning: {}\n", info.problem);
  }
  for (const std::string& problem : catalog.worker_problems()) fmt::print(stderr, "sluice: warning: {}\n", problem);
  for (const auto& [type, problem] : catalog.unusable_worker_types()) {
    fmt::print(stderr, "sluice: warning: {} is left out: {}\n", printable(type), problem);
  }
  if (arguments.markdown) {
    fmt::print("{}", reference::reference_page(catalog));
  } else if (arguments.json) {
    const Json manuals = Json::array_of(catalog.specs(), [&](const auto& entry) {
      return reference::manual_json(*entry.second, catalog.full_name_of(entry.first));
    });
    fmt::print("{}\n", to_indented_text(manuals));
  } else {
    command::TextTable table("<<");
    for (const auto& [type, spec] : catalog.specs()) table.add({type, spec->summary});
    fmt::print("{}", table.text());
  }
  return ExitCode::fine;
}

ExitCode describe_command(const std::string& type, bool json) {
  const Catalog& catalog = command::command_catalog();
  for (const auto& [name, spec] : catalog.specs()) {
    const std::string full_name = catalog.full_name_of(name);
    if (!equals_ignoring_case(name, type) && (full_name.empty() || full_name != type)) continue;
    fmt::print(
        "{}", json ? to_indented_text(reference::manual_json(*spec, full_name)) + "\n" : reference::manual_text(*spec));
    return ExitCode::fine;
  }
  if (const auto reason = catalog.why_unavailable(type)) throw Error(*reason);
  throw Error(config::unknown_type_message(type, catalog));
}

ExitCode schema_command() {
  fmt::print("{}\n", to_indented_text(reference::flow_schema(command::command_catalog())));
  return ExitCode::fine;
}

}  // namespace

void add_catalog_commands(Command sluice) {
  const auto arguments = std::make_shared<Arguments>();

  const Command list = sluice.subcommand("list", "List the processor types");
  const command::Option markdown =
      list.flag("--markdown", arguments->markdown, "Print the reference of all types as one Markdown page");
  list.on_run([arguments] { return list_command(*arguments); });

  const Command describe = sluice.subcommand("describe", "Print a processor type's properties and relationships");
  describe.option("TYPE", arguments->type, "Such as SplitText").required().suggest(type_names);
  describe.on_run([arguments] { return describe_command(arguments->type, arguments->json); });

  const Command schema = sluice.subcommand("schema", "Print the JSON Schema of flow files");
  schema.on_run(schema_command);

  for (const Command each : {list, describe, schema}) {
    command::add_json(each, arguments->json);
    command::add_plugins(each);
  }
  markdown.excludes("--json");
}

}  // namespace sluice::cli
