// Showing and changing the flow.

#include <sluice/config/flow/masking.hpp>
#include <sluice/config/reference/reference.hpp>
#include <sluice/tools/api/assets.hpp>
#include <sluice/tools/api/operations.hpp>

namespace sluice::api {
namespace {

constexpr std::uint64_t default_limit = 50;

Json names_json(const auto& names) { return Json::array_of(names, std::identity()); }

/// `earlier` is the document that it was edited from, if any.
Json revision_json(const operate::Revision& revision, const Json* earlier = nullptr) {
  Json relationships = Json::object();
  for (const auto& [processor, names] : revision.checked.relationships) relationships.add(processor, names_json(names));
  return Json::object({{"valid", revision.checked.flow.has_value()},
                       {"problems", command::problems_json(revision.checked.problems)},
                       {"document", config::mask_secrets(revision.document(), revision.catalog(), earlier)},
                       {"relationships", relationships}});
}

/// A draft's scripts are not run, so the relationships that they declare are taken from the running flow.
void add_declared_relationships(const CheckedFlow& running, CheckedFlow& draft) {
  if (!running.flow) return;
  for (const Node& node : running.flow->nodes) {
    const std::vector<std::string>& names = node.setup.relationships();
    if (node.setup.spec().relationships.empty()) draft.relationships.try_emplace(node.name, names.begin(), names.end());
  }
}

Json flow_json(const operate::Deployment& deployment) {
  const std::shared_ptr<const operate::Revision> running = deployment.running();
  Json json = revision_json(*running);
  json.add("version", running->number);
  json.add("file", deployment.arguments().path);
  json.add("imported", running->checked.is_imported);
  json.add("file_has_changed", !running->matches_disk(deployment.arguments()));
  return json;
}

http::Response outcome_response(const operate::Deployment::Outcome& outcome) {
  const CheckedFlow& checked = outcome.revision->checked;
  if (!checked.flow) return json_response(Json::object({{"problems", command::problems_json(checked.problems)}}), 422);
  return json_response(Json::object({{"version", outcome.revision->number},
                                     {"problems", command::problems_json(checked.problems)},
                                     {"added", names_json(outcome.reloaded.added)},
                                     {"removed", names_json(outcome.reloaded.removed)},
                                     {"restarted", names_json(outcome.reloaded.restarted)},
                                     {"diff", outcome.difference}}));
}

/// A mask that came back would take the secret's place.
void refuse_masks(const Json& json) {
  if (config::has_mask(json.text)) {
    throw Error("{} stands for a secret that is not shown: type the value in full, or leave it out", secret_mask);
  }
  for (const Json& item : json.items) refuse_masks(item);
}

Json patch_in(const Call& call) {
  Json patch = parse_json(call.body, JsonSyntax::standard);
  refuse_masks(patch);
  return patch;
}

std::uint64_t base_of(const Call& call) { return call.query.number("base").value_or(0); }

operate::Version version_of(const Call& call, const operate::Deployment& deployment) {
  std::optional<operate::Version> version = deployment.versions().read(call.query.number("number").value_or(0));
  if (!version) throw http::RequestError(404, "there is no such version");
  return *std::move(version);
}

Json version_json(std::uint64_t number, const operate::Version& version) {
  return Json::object(
      {{"number", number}, {"time", utc_text(version.time)}, {"user", version.user}, {"action", version.action}});
}

Json versions_json(const Call& call, const operate::Versions& versions) {
  std::vector<std::uint64_t> numbers = versions.numbers();
  std::erase_if(numbers, [below = call.query.number("below")](std::uint64_t it) { return below && it >= *below; });
  Json listed = Json::array();
  for (const std::uint64_t number : numbers) {
    if (listed.items.size() == call.query.number("limit").value_or(default_limit)) break;
    listed.items.push_back(version_json(number, versions.read(number).value_or(operate::Version{})));
  }
  return Json::object({{"versions", listed}, {"more", listed.items.size() < numbers.size()}});
}

/// One manual at a time, since a tree of them all would stay in the idle process's memory.
http::Response catalog_response(const Catalog& catalog) {
  std::string text;
  for (const auto& [type, spec] : catalog.specs())
    text += (text.empty() ? "[" : ",") + to_text(reference::manual_json(*spec, catalog.full_name_of(type)));
  return {200, {{"Content-Type", "application/json"}}, std::move(text += "]\n")};
}

}  // namespace

void add_flow_operations(Operations& operations, const ApiContext& context) {
  operate::Deployment& deployment = context.deployment;
  operations["getOpenApi"] = {Workload::memory, [](const Call&) {
                                return http::Response{
                                    200, {{"Content-Type", "application/json"}}, std::string(asset("openapi.json"))};
                              }};
  operations["getCatalog"] = {Workload::disk,
                              [&](const Call&) { return catalog_response(deployment.running()->catalog()); }};
  operations["getFlow"] = {Workload::disk, [&](const Call&) { return json_response(flow_json(deployment)); }};
  operations["checkFlow"] = {
      Workload::disk, [&](const Call& call) {
        const std::shared_ptr<const operate::Revision> running = deployment.running();
        operate::Revision draft = deployment.draft(base_of(call), patch_in(call), operate::Purpose::look);
        add_declared_relationships(running->checked, draft.checked);
        Json json = revision_json(draft, &running->document());
        json.add("diff", config::masked_difference(running->document(), draft.document(), draft.catalog()));
        return json_response(json);
      }};
  operations["applyFlow"] = {
      Workload::change, [&](const Call& call) {
        return outcome_response(deployment.apply(base_of(call), patch_in(call), call.caller.principal));
      }};
  operations["reloadFlow"] = {Workload::change, [&](const Call& call) {
                                return outcome_response(deployment.reload(call.caller.principal, "reload"));
                              }};
  operations["listVersions"] = {
      Workload::disk, [&](const Call& call) { return json_response(versions_json(call, deployment.versions())); }};
  operations["getVersion"] = {
      Workload::disk, [&](const Call& call) {
        const operate::Version version = version_of(call, deployment);
        const operate::Revision then =
            operate::Revision::load(deployment.arguments(), version.texts, nullptr, operate::Purpose::look);
        Json json = version_json(call.query.number("number").value_or(0), version);
        json.add("diff", config::masked_difference(deployment.running()->document(), then.document(), then.catalog()));
        return json_response(json);
      }};
  operations["restoreVersion"] = {
      Workload::change, [&](const Call& call) {
        const std::uint64_t base = call.query.number("base").value_or(deployment.running()->number);
        return outcome_response(deployment.restore(base, version_of(call, deployment), call.caller.principal,
                                                   call.query.get("overwrite") == "true"));
      }};
  operations["getAudit"] = {Workload::disk, [&](const Call& call) {
                              const operate::AuditLog log{operate::ControlDirectory(context.data_directory)};
                              return json_response(log.read(call.query.number("below").value_or(UINT64_MAX),
                                                            call.query.number("limit").value_or(default_limit)));
                            }};
}

}  // namespace sluice::api
