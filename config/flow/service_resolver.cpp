#include <algorithm>

#include <sluice/config/flow/components.hpp>
#include <sluice/config/flow/definition_builder.hpp>
#include <sluice/config/flow/flow_keys.hpp>
#include <sluice/config/flow/service_resolver.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/sdk/service_reference.hpp>

namespace sluice::config {
namespace {

std::vector<std::string> kinds_of(const Spec& spec) {
  std::vector<std::string> kinds{spec.provides};
  kinds.insert(kinds.end(), spec.also_provides.begin(), spec.also_provides.end());
  return kinds;
}

/// Explains a mismatch between one of Sluice's own kinds and a Java interface.
std::string advice_on_kinds(std::string_view given, std::string_view needed, const Catalog& catalog) {
  if (!is_java_interface(needed)) {
    if (!is_java_interface(given)) return "";
    return ": that Java service can serve only Java components, so use one of Sluice's own, or give this type as the "
           "full name of its class in a NAR";
  }
  std::vector<std::string_view> types;
  for (const auto& [type, spec] : catalog.specs()) {
    if (std::ranges::count(kinds_of(*spec), needed) > 0) types.push_back(type);
  }
  if (types.empty()) return ": that takes a Java service, so give a NAR that has one with --nar";
  return fmt::format(": that takes a Java service, of the type {}", fmt::join(types, " or "));
}

}  // namespace

ServiceResolver::ServiceResolver(ConfigReader& reader, const std::vector<FlattenedFlow::Component>& services,
                                 const Catalog& catalog, const Flow* running, SetupContext context)
    : reader_(reader), catalog_(catalog), running_(running), context_(std::move(context)) {
  context_.find_service = [this](auto name, auto kind) { return find(name, kind); };
  for (const FlattenedFlow::Component& part : services) {
    if (entries_.emplace(part.name, Entry{&part}).second) continue;
    const ConfigReader::GroupGuard in_group(reader, *part.scope);
    reader.error(*part.json, fmt::format("two services are named {}; rename one", quote(part.name)));
  }
}

void ServiceResolver::read(Entry& entry) {
  if (entry.state != Entry::State::unread) return;
  entry.state = Entry::State::being_read;
  ++depth_;
  const ConfigReader::GroupGuard in_group(reader_, *entry.part->scope);
  const std::string what = "service " + quote(entry.part->name);
  if (check_keys(reader_, *entry.part->json, what, service_keys)) {
    DefinitionBuilder definition(*entry.part);
    const SetupContext context = definition.recording(context_);
    read_component(reader_, *entry.part->json, what, ComponentRole::service, catalog_, context, [&](Setup& setup) {
      entry.kinds = kinds_of(setup.spec());
      auto instance = setup.create_service();
      definition.add_remembered(setup);
      entry.service = {std::move(instance), definition.text()};
    });
    if (running_ != nullptr && entry.service.instance) {
      const auto old = running_->services.find(entry.part->name);
      if (old != running_->services.end() && old->second.definition == definition.text()) entry.service = old->second;
    }
  }
  --depth_;
  entry.state = Entry::State::read;
}

std::shared_ptr<Service> ServiceResolver::find(std::string_view name, std::string_view kind) {
  constexpr std::size_t max_depth = 32;
  auto found = entries_.end();
  for (const GroupScope* group = &reader_.scope(); group != nullptr && found == entries_.end(); group = group->parent) {
    found = entries_.find(group->prefix + std::string(name));
  }
  if (found == entries_.end()) {
    throw Error("there is no service {}; {}", quote(name),
                entries_.empty() ? "declare it under \"services\"" : suggest(name, keys_of(entries_)));
  }
  Entry& entry = found->second;
  if (entry.state == Entry::State::being_read) throw Error("the service {} depends on itself", quote(name));
  if (depth_ >= max_depth) throw Error("services may depend on each other at most {} deep", max_depth);
  read(entry);
  if (!kind.empty() && !entry.kinds.empty() && std::ranges::count(entry.kinds, kind) == 0) {
    throw Error("the service {} is of the kind \"{}\", and \"{}\" is needed here{}", quote(name), entry.kinds.front(),
                kind, advice_on_kinds(entry.kinds.front(), kind, catalog_));
  }
  return entry.service.instance;
}

std::map<std::string, FlowService> ServiceResolver::finish() {
  std::map<std::string, FlowService> used;
  for (const auto& [name, entry] : entries_) {
    if (entry.service.instance) used.emplace(name, entry.service);
  }
  for (auto& [name, entry] : entries_) read(entry);
  return used;
}

}  // namespace sluice::config
