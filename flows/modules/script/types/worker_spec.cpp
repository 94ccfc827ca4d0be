#include <algorithm>
#include <memory>
#include <utility>

#include <fmt/format.h>

#include <sluice/flows/modules/script/host/component.hpp>
#include <sluice/flows/modules/script/services/worker_lookup_service.hpp>
#include <sluice/flows/modules/script/session/worker_processor.hpp>
#include <sluice/flows/modules/script/types/worker_spec.hpp>
#include <sluice/flows/sdk/records/lookup_service.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::script_module {
namespace {

struct Code {
  WorkerKind kind;
  std::string class_name;
  std::vector<std::string> paths;
};

Component component_of(Setup& setup, const Code& code) {
  Component component(setup, code.kind, code.class_name, code.paths);
  for (const PropertySpec& rules : setup.spec().properties) {
    component.rename_property(rules.name, key_of(setup.spec(), rules.name));
  }
  return component;
}

std::unique_ptr<Processor> make_processor(Setup& setup, const Code& code, const ProcessorFacts& facts) {
  Component component = component_of(setup, code);
  const json::Value checked = component.check(setup);
  if (checked.is_null()) {
    // No worker could say which relationships there are under these properties, so the flow may use any.
    for (const RelationshipSpec& each : setup.spec().relationships) setup.relationship(each.name);
  }
  for (const RelationshipSpec& each : read_description(checked).spec.relationships) setup.relationship(each.name);
  return make_worker_processor(setup, std::move(component), facts);
}

std::shared_ptr<Service> make_service(Setup& setup, const Code& code) {
  Component component = component_of(setup, code);
  component.check(setup);
  if (setup.spec().provides == records::LookupService::kind)
    return std::make_shared<WorkerLookupService>(std::move(component));
  return std::make_shared<WorkerOnlyService>(std::move(component));
}

/// Leaves the first sentence as the summary, and moves the rest to the details.
void split_summary(Spec& spec) {
  const std::string text(trim(spec.summary));
  std::size_t end = std::min(text.find("\n\n"), text.size());
  for (std::size_t dot = text.find('.'); dot + 2 < end && dot != std::string::npos; dot = text.find('.', dot + 1)) {
    const bool is_abbreviation = dot >= 2 && text[dot - 2] == '.';
    if ((text[dot + 1] == ' ' || text[dot + 1] == '\n') && !is_abbreviation) end = dot + 1;
  }
  spec.summary = text.substr(0, end);
  std::ranges::replace(spec.summary, '\n', ' ');
  spec.details = trim(std::string_view(text).substr(end));
}

std::string origin_of(const TypeDescription& type, const Code& code) {
  const bool has_own_file = !code.paths.empty() && !code.paths.front().ends_with(".jar");
  std::string text =
      fmt::format("It is the {} class `{}`{}, and runs in a worker.", code.kind == WorkerKind::jvm ? "Java" : "Python",
                  code.class_name, has_own_file ? fmt::format(" from `{}`", code.paths.front()) : "");
  if (type.is_stateful || type.is_serial) text += " It runs as one task.";
  if (type.input == TypeDescription::Input::forbidden) text += " It takes no input.";
  if (type.spec.primary_only_when) text += " In a cluster it runs on the primary node only.";
  if (type.has_dynamic_relationships) text += " Its properties may add relationships.";
  return text;
}

}  // namespace

Spec runnable_spec(TypeDescription type, WorkerKind kind, std::vector<std::string> paths) {
  const auto code = std::make_shared<const Code>(Code{kind, type.class_name, std::move(paths)});
  const ProcessorFacts facts{.is_stateful = type.is_stateful,
                             .is_serial = type.is_serial,
                             .triggers_when_empty = type.triggers_when_empty,
                             .needs_input = type.input == TypeDescription::Input::required,
                             .forbids_input = type.input == TypeDescription::Input::forbidden};
  const std::string origin = origin_of(type, *code);
  Spec spec = std::move(type.spec);
  split_summary(spec);
  if (spec.summary.empty()) spec.summary = fmt::format("Runs the class {}.", code->class_name);
  spec.details += (spec.details.empty() ? "" : "\n\n") + origin;
  if (spec.provides.empty()) {
    spec.create = [code, facts](Setup& setup) { return make_processor(setup, *code, facts); };
  } else {
    spec.create_service = [code](Setup& setup) { return make_service(setup, *code); };
  }
  return spec;
}

}  // namespace sluice::script_module
