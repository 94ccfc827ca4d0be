#include <array>

#include <sluice/actors/admin/store_check.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/tools/command/text_table.hpp>
#include <sluice/tools/inspect/commands.hpp>
#include <sluice/tools/inspect/formatting.hpp>
#include <sluice/tools/inspect/opened_directory.hpp>

namespace sluice::inspect {
namespace {

Json finding_json(const recovery::Finding& finding) {
  constexpr std::array kinds{"damaged_record", "damaged_content", "missing_file", "wrong_count", "quarantined"};
  return Json::object({{"kind", kinds.at(static_cast<std::size_t>(finding.kind))}, {"message", finding.message}});
}

}  // namespace

command::ExitCode check_command(const Request& request) {
  // Not as an OpenedDirectory, which cannot read the flow from damaged records.
  SystemEnvironment environment;
  const std::string path = data_directory_of(request);
  const store::Store store(path, environment.files(), store::Store::Access::read_only);
  const admin::StoreCheck result = admin::check_store(store, environment.now());
  const recovery::Verification& found = result.verification;

  if (request.json) {
    request.print("{}\n", to_indented_text(Json::object({{"ok", found.findings.empty()},
                                                         {"findings", Json::array_of(found.findings, finding_json)},
                                                         {"records", found.records},
                                                         {"flowfiles", result.flowfiles.count},
                                                         {"content_files", found.content_files},
                                                         {"content_bytes", found.content_bytes},
                                                         {"needed_bytes", found.needed_bytes},
                                                         {"compared_totals", result.compared_totals}})));
  } else {
    request.print("Read {} and {} of content in {}.\n", command::counted(found.records, "record"),
                  to_text(ByteSize{found.needed_bytes}), command::counted(found.content_files, "file"));
    if (!result.compared_totals && found.findings.empty()) {
      request.print("The queues' totals were not compared, because the running flow committed during the check.\n");
    }
    for (const recovery::Finding& finding : found.findings) request.print("  {}\n", printable(finding.message));
    request.print("{} {}.\n", printable(path),
                  found.findings.empty() ? "is sound" : "has " + command::counted(found.findings.size(), "problem"));
  }
  return found.findings.empty() ? command::ExitCode::fine : command::ExitCode::failed;
}

void add_check_command(command::Command sluice, const RequestOptions& options) {
  options.add_command(sluice, "check", "Verify a data directory", check_command);
}

}  // namespace sluice::inspect
