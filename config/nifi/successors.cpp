#include <algorithm>
#include <array>
#include <deque>
#include <iterator>
#include <map>
#include <optional>
#include <utility>

#include <sluice/config/flow/missing_types.hpp>
#include <sluice/config/flow/property_names.hpp>
#include <sluice/config/nifi/parameter_translator.hpp>
#include <sluice/config/nifi/property_keys.hpp>
#include <sluice/config/nifi/successors.hpp>
#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/sdk/nifi_conversion.hpp>

namespace sluice::nifi {
namespace {

/// What all the replacements in an export use.
struct ExportScope {
  const Export& flow;
  const Catalog& catalog;
  ImportReport& report;
  std::optional<ParameterTranslator> parameters;  ///< made on first use
  std::map<std::string, bool> mentions;
};

/// What the replacements add to a group. It is kept apart, so that no reference into the group is invalidated.
struct Additions {
  const Group& group;
  std::vector<Component> components;
  std::deque<Link> links;
  /// The ids of the shared services, by type and properties.
  std::map<std::pair<std::string, std::map<std::string, std::string>>, std::string> shared;
};

bool mentions(const Component& component, const std::string& text) {
  return component.annotation.find(text) != std::string::npos ||
         std::ranges::any_of(component.properties, [&](const Property& property) {
           return property.value && property.value->find(text) != std::string::npos;
         });
}

/// One component while it is being replaced.
class Replacement final : public NifiConversion {
 public:
  Replacement(Component& component, std::vector<Link*> outputs, Additions& additions, ExportScope& scope)
      : component_(component), outputs_(std::move(outputs)), additions_(additions), scope_(scope) {}

  using NifiConversion::take;
  std::string take(std::string_view key, std::string_view otherwise) override {
    const std::string* found = component_.value_of(key);
    std::string value = found != nullptr ? *found : std::string(otherwise);
    std::erase_if(component_.properties, [&](const Property& property) { return property.key == key; });
    return value;
  }

  void set(const std::string& property, const std::string& value) override {
    take(property);
    component_.properties.push_back({property, value, component_.location});
  }

  void rename_keys(const std::vector<NifiRename>& keys) {
    for (const auto& [old_key, key] : keys) {
      const auto found = std::ranges::find(component_.properties, old_key, &Property::key);
      if (found != component_.properties.end()) *found = {key, found->value, found->location, "", found->is_secret};
    }
  }

  void set_defaults(const Properties& values) {
    for (const auto& [key, value] : values) {
      if (component_.value_of(key) == nullptr) set(key, value);
    }
  }

  void rename_relationships(const std::vector<NifiRename>& names) override {
    const auto rename = [&](std::vector<std::string>& list) {
      for (const auto& [old_name, name] : names) {
        if (std::ranges::count(list, old_name) > 0) list.push_back(name);
      }
      for (const NifiRename& row : names) std::erase(list, row.from);
    };
    for (Link* link : outputs_) rename(link->relationships);
    rename(component_.retried);
    component_.terminated.emplace_back();
    rename(component_.terminated);
    std::erase(component_.terminated, "");
  }

  std::string add_service(std::string_view role, const std::string& type, const Properties& properties) override {
    return add(Component::Kind::service, role, type, properties).id;
  }

  void insert_after(const std::string& relationship, std::string_view role, const std::string& type,
                    const Properties& properties) override {
    std::optional<std::string> follower;
    for (Link* link : outputs_) {
      if (std::erase(link->relationships, relationship) == 0) continue;
      if (!follower) follower = add(Component::Kind::processor, role, type, properties).id;
      Link& onward = link->relationships.empty() ? *link : additions_.links.emplace_back(*link);
      onward.from = {*follower};
      onward.relationships = {"success"};
    }
    if (!follower) return;
    std::erase_if(outputs_, [&](const Link* link) { return link->from.id == *follower; });
    Link& link = *outputs_.emplace_back(&additions_.links.emplace_back());
    link.location = component_.location;
    link.from = {component_.id};
    link.to = {*follower};
    link.relationships = {relationship};
  }

  void warn(std::string_view message) override {
    scope_.report.warn(component_.location, fmt::format("{}: {}", title(), message));
  }
  void refuse(std::string_view key, std::string_view advice) override {
    scope_.report.report(!component_.disabled, component_.location,
                         fmt::format("{}, property {}: it cannot be carried over; {}", title(), quote(key), advice));
  }

  const std::string& id() const override { return component_.id; }
  NifiVersion version() const override { return component_.version; }

  std::vector<std::string> keys() const override {
    std::vector<std::string> keys;
    for (const Property& property : component_.properties) {
      if (property.value || property.is_secret) keys.push_back(property.key);
    }
    return keys;
  }

  std::optional<std::string> find(std::string_view key) const override {
    const std::string* found = component_.value_of(key);
    return found != nullptr ? std::optional(*found) : std::nullopt;
  }

  std::string resolve(const std::string& text) override {
    if (!text.starts_with("#{")) return text;
    if (!scope_.parameters) scope_.parameters.emplace(scope_.flow, Secrets::leave_out);
    return scope_.parameters->resolve(text, additions_.group);
  }

  bool is_mentioned(const std::string& text) override {
    const auto [place, is_new] = scope_.mentions.try_emplace(text);
    if (!is_new) return place->second;
    return place->second = std::ranges::any_of(scope_.flow.groups, [&](const Group& group) {
             return std::ranges::any_of(group.components, [&](const Component& it) { return mentions(it, text); });
           });
  }

  std::string share_service(const std::string& name, const std::string& type, const Properties& properties,
                            const std::vector<std::string>& unknown) override {
    const auto spec = scope_.catalog.find(type);
    std::map<std::string, std::string> settings;
    // Two values that the export does not show may differ.
    bool is_comparable = unknown.empty();
    for (const auto& [key, value] : properties) {
      const PropertySpec* rules = spec ? config::find_property(*spec, key) : nullptr;
      if (rules == nullptr || !is_default(*rules, value)) settings[key] = value;
      if (is_withheld(value)) is_comparable = false;
    }
    const auto found = additions_.shared.find({type, settings});
    if (is_comparable && found != additions_.shared.end()) return found->second;

    Component& service = add(Component::Kind::service, name, type, properties);
    service.name = name;
    for (const std::string& key : unknown)
      service.properties.push_back({.key = key, .value = "", .location = component_.location, .is_unknown = true});
    if (is_comparable) additions_.shared[{type, settings}] = service.id;
    return service.id;
  }

 private:
  std::string title() const { return "processor " + quote(component_.name); }

  Component& add(Component::Kind kind, std::string_view role, const std::string& type, const Properties& properties) {
    Component& added = additions_.components.emplace_back();
    added.kind = kind;
    added.id = fmt::format("{} {}", component_.id, role);
    added.name = fmt::format("{} {}", component_.name, role);
    added.type = type;
    added.location = component_.location;
    if (component_.position && kind != Component::Kind::service) {
      added.position = Point{component_.position->x + 40, component_.position->y + 40};
    }
    for (const auto& [key, value] : properties) added.properties.push_back({key, value, component_.location});
    return added;
  }

  Component& component_;
  std::vector<Link*> outputs_;
  Additions& additions_;
  ExportScope& scope_;
};

void add_new_relationships(Component& component, const Spec& spec, const std::vector<Link*>& outputs) {
  for (const NifiAddedRelationship& added : spec.nifi.added_relationships) {
    if (component.version.major == 0 || component.version >= added.since) continue;
    const auto add = [&](std::vector<std::string>& names) {
      if (std::ranges::count(names, added.split_from) > 0) names.push_back(added.relationship);
    };
    for (Link* link : outputs) add(link->relationships);
    add(component.terminated);
  }
}

/// NiFi 1 had a strategy for each way to refer to a schema, where NiFi 2 has one strategy and a service.
void add_schema_reference_services(Component& component, Additions& additions, ExportScope& scope) {
  struct Side {
    const char* key;
    const char* strategy;
    const char* property;
    const char* type_suffix;
  };
  constexpr std::array sides{
      Side{"schema-access-strategy", "schema-reference-reader", "Schema Reference Reader", "SchemaReferenceReader"},
      Side{"Schema Write Strategy", "schema-reference-writer", "Schema Reference Writer", "SchemaReferenceWriter"}};
  for (const Side& side : sides) {
    const std::string* old = component.value_of(side.key);
    if (old == nullptr || (*old != "confluent-encoded" && *old != "hwx-schema-ref-attributes")) continue;
    const std::string type =
        std::string(*old == "confluent-encoded" ? "ConfluentEncoded" : "Attribute") + side.type_suffix;
    Replacement replacement(component, {}, additions, scope);
    replacement.set(side.key, side.strategy);
    replacement.set(side.property, replacement.add_service(side.strategy, type, {}));
  }
}

}  // namespace

void replace_removed_types(Export& flow, const Catalog& catalog, ImportReport& import_report) {
  ExportScope scope{flow, catalog, import_report};
  for (Group& group : flow.groups) {
    std::map<std::string, std::vector<Link*>> outputs;
    for (Link& link : group.links) outputs[link.from.id].push_back(&link);
    Additions additions{group};
    for (Component& component : group.components) {
      if (const auto spec = catalog.find(component.type))
        add_new_relationships(component, *spec, outputs[component.id]);
      add_schema_reference_services(component, additions, scope);
      const auto succession = config::find_successor(component.type, catalog);
      if (!succession) continue;
      const NifiPredecessor& old = *succession->predecessor;
      component.type = succession->successor->type;
      Replacement replacement(component, std::exchange(outputs[component.id], {}), additions, scope);
      replacement.rename_keys(old.keys);
      replacement.set_defaults(old.defaults);
      replacement.rename_relationships(old.relationships);
      if (old.convert) old.convert(replacement);
    }
    std::ranges::move(additions.components, std::back_inserter(group.components));
    std::ranges::move(additions.links, std::back_inserter(group.links));
  }
}

}  // namespace sluice::nifi
