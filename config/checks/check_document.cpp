#include <algorithm>
#include <numeric>
#include <set>

#include <sluice/config/checks/check_document.hpp>
#include <sluice/config/checks/connections.hpp>
#include <sluice/config/checks/ignored_failures.hpp>
#include <sluice/config/checks/unset_attributes.hpp>
#include <sluice/config/flow/components.hpp>
#include <sluice/config/flow/flow_keys.hpp>
#include <sluice/config/flow/property_names.hpp>
#include <sluice/config/flow/queue_settings.hpp>
#include <sluice/config/flow/service_resolver.hpp>
#include <sluice/config/flow/settings.hpp>
#include <sluice/flows/base/assert.hpp>
#include <sluice/flows/model/redactor.hpp>
#include <sluice/flows/sdk/script_checks.hpp>

namespace sluice::checks {
namespace {

void note_ports(const config::FlattenedFlow& flattened, const std::vector<config::NodeDraft>& drafts, Flow& flow) {
  for (std::size_t index = 0; index < drafts.size(); ++index) {
    const config::FlattenedFlow::Component& part = flattened.nodes[index];
    if (!part.is_port() || part.scope != &flattened.top() || !drafts[index].node) continue;
    (part.kind == config::FlattenedFlow::Kind::input ? flow.inputs : flow.outputs)
        .push_back({index, drafts[index].node->disabled});
  }
}

/// Checking a flow may run its code. No component is made with a timeout of zero, which a flow cannot set itself.
void forbid_workers(config::ConfigReader& reader, const Json& document, WorkerSettings& workers) {
  const Json* settings = document.find("settings");
  if (const Json* given = settings != nullptr ? settings->find("workers") : nullptr) {
    reader.error(*given, "\"workers\" may not be set here");
  }
  workers = {.timeout = Duration::zero()};
}

/// The settings for the flow's processors and services.
std::shared_ptr<const WorkerSettings> workers_for_components(WorkerSettings settings, const LoadOptions& options) {
  settings.environment.erase(only_compiles_variable);
  if (!options.runs_scripts) settings.environment[only_compiles_variable] = "1";
  return std::make_shared<const WorkerSettings>(std::move(settings));
}

/// Sluice's own types never quote a secret property, but code from a NAR or a Python file may.
void add_secrets_of_users_code(const config::FlattenedFlow::Component& part, const Catalog& catalog,
                               std::set<std::string>& values) {
  const Json* type = part.json->find("type");
  const Json* properties = part.json->find("properties");
  const auto spec = type != nullptr && properties != nullptr ? catalog.find(type->text) : nullptr;
  if (!spec) return;
  const auto& parameters = part.scope->parameters->values;
  std::set<std::string> found;
  for (const Json& property : properties->items) {
    const auto [name, value] = config::from_newest_name(*spec, property.key, property.text);
    if (value.empty() || !config::takes_secrets(*spec, name, Redactor())) continue;
    const std::vector<std::string> used = config::parameters_in(value);
    if (used.empty()) found.insert(value);
    for (const std::string& each : used) {
      if (const auto parameter = parameters.find(each); parameter != parameters.end()) found.insert(parameter->second);
    }
  }
  // full_name_of() has a worker describe all the types, which a flow with only built-in ones should not wait for.
  if (!found.empty() && !Catalog::built_in().find(type->text) && !catalog.full_name_of(type->text).empty())
    values.merge(found);
}

std::vector<std::string> secret_values(const config::FlattenedFlow& flattened, const Catalog& catalog) {
  std::set<const config::ParameterSet*> scopes;
  for (const config::FlattenedFlow::Component& part : flattened.nodes) scopes.insert(part.scope->parameters.get());
  std::set<std::string> values;
  for (const config::ParameterSet* parameters : scopes) {
    for (const std::string& name : parameters->secrets) {
      if (const auto found = parameters->values.find(name); found != parameters->values.end())
        values.insert(found->second);
    }
  }
  if (catalog.has_worker_types()) {
    for (const auto& part : flattened.nodes) add_secrets_of_users_code(part, catalog, values);
    for (const auto& part : flattened.services) add_secrets_of_users_code(part, catalog, values);
  }
  return {values.begin(), values.end()};
}

/// Null if there are none. Each load has its own copy, so that a reload notices a file that has changed.
std::shared_ptr<const Catalog> with_worker_types(const Catalog& given, const WorkerSettings& settings) {
  if (!given.has_worker_types() && settings.nars.empty() && settings.python_processors.empty()) return nullptr;
  auto catalog = std::make_shared<Catalog>(given);
  catalog->add_worker_types(settings);
  return catalog;
}

void read_flow(config::ConfigReader& reader, const Json& document, const LoadOptions& options, const Names& triggered,
               CheckedFlow& checked) {
  if (!config::check_keys(reader, document, "the flow", config::flow_keys)) return;
  const config::FlattenedFlow flattened(reader, document, options);
  const config::ConfigReader::GroupGuard in_group(reader, flattened.top());

  if (options.keeps_document) checked.document = std::make_shared<Json>(flattened.with_group_files(document));

  Flow& flow = checked.flow.emplace();
  flow.name = reader.string(document.find("name")).value_or("");
  flow.description = reader.string(document.find("description")).value_or("");
  if (const Json* settings = document.find("settings")) config::read_settings(reader, *settings, flow.settings);
  flow.settings.workers = config::workers_under(options.settings_file, flow.settings.workers);
  if (options.self_contained) forbid_workers(reader, document, flow.settings.workers);
  const auto workers = workers_for_components(flow.settings.workers, options);

  std::optional<Catalog> built_in;
  const Catalog& given = options.catalog != nullptr ? *options.catalog : built_in.emplace(Catalog::built_in());
  checked.catalog = with_worker_types(given, flow.settings.workers);
  const Catalog& catalog = checked.catalog ? *checked.catalog : given;
  flow.redactor = std::make_shared<Redactor>(flow.settings.secret_attributes, secret_values(flattened, catalog));
  config::ServiceResolver services(reader, flattened.services, catalog, options.running,
                                   {.redactor = flow.redactor.get(), .workers = workers});
  std::vector<bool> is_fed(flattened.nodes.size());
  for (std::size_t index = 0; options.allow_loose_ends && index < is_fed.size(); ++index) {
    is_fed[index] = std::ranges::count(triggered, flattened.nodes[index].name) == 0;
  }
  for (const config::FlattenedFlow::Link& link : flattened.links) {
    if (link.to && link.from != link.to) is_fed[*link.to] = true;
  }
  std::vector<std::size_t> order(flattened.nodes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_partition(order,
                                [&](std::size_t index) { return !config::may_be_invalid(flattened.nodes[index]); });
  std::vector<config::NodeDraft> drafts(order.size());
  for (const std::size_t index : order) {
    const config::FlattenedFlow::Component& part = flattened.nodes[index];
    const SetupContext context{[&](auto name, auto kind) { return services.find(name, kind); }, is_fed[index],
                               flow.redactor.get(), workers};
    const config::NodeDraft& draft = drafts[index] = config::read_node(reader, part, catalog, context);
    if (!draft.node || !draft.relationships_known) continue;
    const auto& relationships = draft.node->setup.relationships();
    checked.relationships[part.name] = {relationships.begin(), relationships.end()};
  }
  note_ports(flattened, drafts, flow);
  const bool has_source = std::ranges::count(drafts, config::NodeDraft::Form::source, &config::NodeDraft::form) > 0;
  checked.loose_ends = read_connections(reader, flattened, std::move(drafts), options.allow_loose_ends, flow);
  flow.services = services.finish();
  checked.used_files = reader.used_files();
  flow.exclusive_groups = flattened.exclusive_groups;
  config::remove_limits_before_batch_outputs(flow);
  if (!reader.has_errors()) check_ignored_failures(reader, flattened, flow);
  // Without a source, or in a test, flowfiles come from elsewhere with attributes of their own.
  if (has_source && !options.allow_loose_ends && !reader.has_errors())
    warn_of_unset_attributes(reader, flattened, flow);
}

}  // namespace

CheckedFlow check_document(const Json& document, const std::string& file, const LoadOptions& options,
                           const Names& triggered) {
  CheckedFlow checked;
  checked.problems = config::ConfigReader::run(
      file, [&](config::ConfigReader& reader) { read_flow(reader, document, options, triggered, checked); });
  if (has_errors(checked.problems)) checked.flow.reset();
  // Callers take a result without errors to have a flow.
  SLUICE_ASSERT(checked.flow || has_errors(checked.problems));
  return checked;
}

}  // namespace sluice::checks
