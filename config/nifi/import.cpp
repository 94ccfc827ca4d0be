#include <algorithm>
#include <iterator>
#include <vector>

#include <sluice/config/checks/check_document.hpp>
#include <sluice/config/nifi/flow_writer.hpp>
#include <sluice/config/nifi/import.hpp>
#include <sluice/config/nifi/run_states.hpp>
#include <sluice/config/nifi/successors.hpp>
#include <sluice/config/nifi/xml.hpp>

namespace sluice::nifi {
namespace {

/// Adds what the check of a draft has shown. Returns whether any of it is new, so that another draft would differ.
bool add_results(const CheckedFlow& checked, const ImportReport& import_report, DraftResults& known) {
  const std::size_t with_relationships = known.relationships.size();
  known.relationships.insert(checked.relationships.begin(), checked.relationships.end());
  // A draft that was written before the relationships were known may wrongly report some as unconnected.
  if (known.relationships.size() > with_relationships) return true;

  std::vector<std::string> found;
  const auto add = [&](const std::string& title, const std::string& reason) {
    if (known.invalid.emplace(title, reason).second) found.push_back(title);
  };
  for (const auto& [title, reason] : import_report.invalid) add(title, reason);
  for (const Problem& problem : checked.problems) {
    if (!problem.unfinished.empty()) add(problem.unfinished, problem.message);
  }
  const bool is_new = !found.empty();
  while (!found.empty()) {
    const std::string title = std::move(found.back());
    found.pop_back();
    const auto [first, last] = import_report.users.equal_range(title);
    for (auto use = first; use != last; ++use) add(use->second, known.invalid.at(title));
  }
  return is_new;
}

/// Merges the import's own problems with those of the check, without duplicates.
void add_problems(const ImportReport& import_report, Problems& problems) {
  std::erase_if(problems, [&](const Problem& problem) {
    const auto next = import_report.explained.upper_bound(problem.message);
    return next != import_report.explained.begin() && problem.message.starts_with(*std::prev(next));
  });
  problems.insert(problems.begin(), import_report.problems.begin(), import_report.problems.end());
  std::ranges::stable_sort(problems, {}, [](const Problem& problem) { return Location{problem.line, problem.column}; });
}

ImportedFlow convert(const Json& document, const std::string& file, LoadOptions options, Secrets secrets,
                     const Names& triggered = {}) {
  std::optional<Catalog> built_in;
  if (options.catalog == nullptr) options.catalog = &built_in.emplace(Catalog::built_in());
  ImportReport from_export(file);
  Export flow = read_export(document, *options.catalog);
  apply_run_states(flow);
  replace_removed_types(flow, *options.catalog, from_export);
  for (const Item& task : flow.reporting_tasks) {
    from_export.warn(task.location, fmt::format("the reporting task {} is left out", quote(task.name)));
  }
  for (const Item& rule : flow.analysis_rules) {
    from_export.warn(rule.location, fmt::format("the flow analysis rule {} is left out", quote(rule.name)));
  }

  // What is known only grows, and is bounded by the size of the flow. Two or three drafts are usual.
  for (DraftResults known{.reports_loose_ends = !options.allow_loose_ends};;) {
    ImportReport import_report = from_export;
    ImportedFlow imported{write_flow(flow, *options.catalog, secrets, known, import_report)};
    imported.checked = checks::check_document(imported.file, file, options, triggered);
    if (add_results(imported.checked, import_report, known)) continue;
    add_problems(import_report, imported.checked.problems);
    if (has_errors(imported.checked.problems)) imported.checked.flow.reset();
    return imported;
  }
}

}  // namespace

Json parse_flow_document(std::string_view bytes) {
  if (!looks_like_xml(bytes)) return parse_json(bytes);
  Json document = parse_xml(bytes);
  if (!is_export(document)) throw JsonError(0, "it is XML, but neither a NiFi template nor NiFi's flow.xml");
  return document;
}

ImportedFlow import_nifi(const Json& document, const std::string& file, const LoadOptions& options) {
  return convert(document, file, options, Secrets::leave_out);
}

CheckedFlow check_nifi(const Json& document, const std::string& file, const LoadOptions& options,
                       const Names& triggered) {
  return convert(document, file, options, Secrets::keep, triggered).checked;
}

}  // namespace sluice::nifi
