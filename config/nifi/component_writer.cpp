#include <algorithm>

#include <fmt/ranges.h>

#include <sluice/config/flow/components.hpp>
#include <sluice/config/flow/property_names.hpp>
#include <sluice/config/nifi/component_writer.hpp>
#include <sluice/config/nifi/property_keys.hpp>
#include <sluice/config/nifi/xml.hpp>
#include <sluice/flows/base/assert.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/model/credentials.hpp>
#include <sluice/flows/model/redactor.hpp>
#include <sluice/flows/sdk/records.hpp>
#include <sluice/flows/sdk/service_reference.hpp>

namespace sluice::nifi {
namespace {

/// In NiFi, a type that uses a map cache names its client service in one of these properties. Sluice's cache is built
/// in, and takes the property's value as a namespace.
bool names_cache_client(const PropertySpec& rules) {
  return rules.type != PropertyType::service &&
         (rules.name == "Distributed Cache Service" || rules.name == "Distributed Map Cache client");
}

/// Whether a script can call Sluice's own services of this kind. For others, such as a pool, it needs NiFi's class.
bool is_offered_to_workers(std::string_view kind) {
  using namespace records;
  return kind == RecordReader::kind || kind == RecordWriter::kind || kind == LookupService::kind ||
         kind == SchemaRegistry::kind;
}

/// As a number or boolean where that reads back as the same text.
Json typed(const std::string& value, PropertyType type) {
  if (type == PropertyType::boolean && (value == "true" || value == "false")) return value == "true";
  const auto number = type == PropertyType::integer ? parse_integer(value) : std::nullopt;
  return number && std::to_string(*number) == value ? Json(*number) : Json(value);
}

std::string child_text(const Json& element, std::string_view key) {
  return element.find(key) != nullptr ? element.find(key)->text : "";
}

}  // namespace

ComponentWriter::ComponentWriter(const Export& flow, const Catalog& catalog, ParameterTranslator& translator,
                                 ImportReport& import_report)
    : flow_(flow), catalog_(catalog), translator_(translator), report_(import_report) {
  for (const Group& group : flow.groups) {
    for (const Component& component : group.components) {
      if (component.kind != Component::Kind::service) continue;
      Service& service = services_.emplace_back(Service{&component, &group});
      for (const std::string& id : {component.id, component.instance_id}) {
        if (id.empty()) continue;
        by_id_.emplace(std::pair(&group, id), &service);
        by_id_.emplace(std::pair(nullptr, id), &service);
      }
    }
  }
}

ComponentWriter::Service* ComponentWriter::find_service(const std::string& id, const Group& group) {
  for (const Group* holder = &group;; holder = holder->parent) {
    if (const auto found = by_id_.find({holder, id}); found != by_id_.end()) return found->second;
    if (holder == nullptr) return nullptr;
  }
}

/// Sluice's own service cannot stand for a Java interface, so a property that needs one gets a second service.
ComponentWriter::Service& ComponentWriter::form_for(Service& service, const PropertySpec* rules) {
  const Component* java = service.component->java_form.get();
  if (java == nullptr || rules == nullptr) return service;
  const Spec* own = spec_of(*service.component);
  const bool is_callable = own != nullptr && is_offered_to_workers(own->provides);
  if (is_read_by_users_code(*rules) ? is_callable : !is_java_interface(rules->service)) return service;
  return java_forms_.try_emplace(&service, Service{java, service.group}).first->second;
}

std::string ComponentWriter::take_name(std::string name) {
  // A property that names it would take `#{` for a parameter.
  std::ranges::replace(name, '{', '(');
  std::ranges::replace(name, '}', ')');
  return names_.take(trim(name).empty() ? "service" : name);
}

const std::string& ComponentWriter::use(Service& service) {
  if (service.name.empty()) {
    service.name = take_name(service.component->name);
    const std::string title = "service " + quote(service.name);
    if (service.component->disabled) report_.invalid.emplace(title, title + " was not enabled");
    unwritten_.push_back(&service);
  }
  return service.name;
}

std::string ComponentWriter::cache_namespace(const std::string& id, const Group& group) {
  Service* service = find_service(id, group);
  if (service == nullptr) return flow_.outside_services.contains(id) ? flow_.outside_services.at(id) : id;
  if (!service->cache_namespace.empty()) return service->cache_namespace;
  const Component& client = *service->component;
  const auto setting = [&](std::string_view key, const char* otherwise) {
    const std::string* value = client.value_of(key);
    return value != nullptr ? translator_.resolve(*value, *service->group) : otherwise;
  };

  if (client.value_of("Server Hostname") == nullptr) {
    report_.warn(client.location,
                 fmt::format("service {}: Sluice's own cache takes the place of this {}, so what other "
                             "programs keep there is not seen",
                             quote(client.name), printable(client.type)));
    const Service* pool =
        find_service(setting("redis-connection-pool", setting("Redis Connection Pool", "").c_str()), *service->group);
    return service->cache_namespace = names_.take(pool != nullptr ? pool->component->name : client.name);
  }
  std::string host = slug(setting("Server Hostname", ""), ".");
  if (host == "127.0.0.1" || host == "1" || host.starts_with("hostname")) host = "localhost";
  return service->cache_namespace = host + ":" + slug(setting("Server Port", "4557"), "");
}

/// Returns the name under which the flow refers to the absent service.
std::string ComponentWriter::report_absent_service(const std::string& id, const Property& property,
                                                   const Owner& owner) {
  const auto outside = flow_.outside_services.find(id);
  // No service of the flow may have the same name.
  std::string& name = absent_[id];
  if (name.empty()) name = take_name(outside != flow_.outside_services.end() ? outside->second : id);
  const std::string place = fmt::format("{}, property {}: ", owner.title, quote(property.key));
  report_.explained.insert(place + "there is no service");
  if (flow_.is_whole) {
    report_.invalid.emplace(owner.title, place + "the service that it names has been deleted");
  } else {
    report_.report(
        !owner.is_disabled, property.location,
        fmt::format("{}the service {} is not in the export, as it belongs to a group further out; in NiFi, choose "
                    "\"Download flow definition\" and \"With external services\", or export the outer group",
                    place, quote(name)));
  }
  return name;
}

/// Returns null if the property is to be left out.
Json ComponentWriter::write_value(const Property& property, const PropertySpec* rules, const Owner& owner) {
  if (property.is_unknown) return translator_.add_unknown(owner.name, property);
  const std::string value = property.value.value_or("");
  const bool refers = flow_.knows_parameters && value.find("#{") != std::string::npos;
  const bool is_hidden = is_withheld(value) && (property.is_secret || value.starts_with("enc{"));
  if (is_hidden || (property.is_secret && !refers && property.value != "")) {
    // Of a type that Sluice lacks, it cannot tell which secrets were set.
    const bool is_needed = !owner.is_disabled && (owner.spec != nullptr || property.value);
    return translator_.add_secret(owner.name, property, is_needed);
  }

  const std::string id = translator_.resolve(value, owner.group);
  if (rules != nullptr && names_cache_client(*rules)) return cache_namespace(id, owner.group);
  const bool may_name_service = rules == nullptr || is_read_by_users_code(*rules);
  if (may_name_service || rules->type == PropertyType::service) {
    if (Service* service = find_service(id, owner.group)) {
      const std::string& name = use(form_for(*service, rules));
      report_.users.emplace("service " + quote(name), owner.title);
      return name;
    }
    const bool is_id = !may_name_service && !id.empty() && id.find("#{") == std::string::npos;
    if (is_id || flow_.outside_services.contains(id)) return report_absent_service(id, property, owner);
  }
  if (rules != nullptr && !property.is_kept_at_default && is_default(*rules, value)) return {};
  const Expressions expressions = rules != nullptr ? rules->expressions : Expressions::flowfile;
  const std::string text =
      translator_.translate(value, {owner.group, property.location, expressions, property.is_secret});
  const bool may_be_secret = owner.spec == nullptr || config::takes_secrets(*owner.spec, property.key, Redactor()) ||
                             config::may_hold_secret(*owner.spec, property.key);
  return typed(translator_.without_url_credentials(text, owner.name, property, may_be_secret),
               rules != nullptr ? rules->type : PropertyType::text);
}

/// For a type from a NAR or a Python file, whose spec cannot tell the importer what ours do.
void ComponentWriter::report_what_workers_lack(const Component& component, const Owner& owner, const Json& properties) {
  if (!trim(component.annotation).empty()) {
    report_.report(!owner.is_disabled, component.location,
                   fmt::format("{}: the settings from its custom UI cannot be carried over, since a component from a "
                               "NAR gets no annotation data",
                               owner.title));
  }
  std::vector<std::string> secrets;
  for (const PropertySpec& rules : owner.spec->properties) {
    if (rules.is_secret && properties.find(rules.name) == nullptr) secrets.push_back(quote(rules.name));
  }
  if (secrets.empty() || flow_.is_whole) return;
  report_.warn(component.location,
               fmt::format("{}: an export leaves out sensitive values; if NiFi has one for {}, set it in the imported "
                           "flow",
                           owner.title, fmt::join(secrets, " or ")));
}

void ComponentWriter::write_rules(const Component& component, const Owner& owner, const NifiAdvancedRules& names,
                                  Json& properties) {
  Json criteria;
  try {
    criteria = parse_xml(trim(component.annotation)).items.at(0);
  } catch (const JsonError& error) {
    return report_.error(component.location,
                         fmt::format("{}: its advanced rules cannot be read: {}", owner.title, error.what()));
  }
  const auto expression = [&](const Json& element, std::string_view key) {
    const std::string text =
        translator_.translate(child_text(element, key), {owner.group, component.location, Expressions::flowfile});
    return translator_.without_url_credentials(text, owner.name,
                                               {.key = names.rules_property, .location = component.location}, false);
  };
  Json rules = Json::array();
  for (const Json& rule : criteria.items) {
    if (rule.key != "rules") continue;
    Json conditions = Json::array();
    Json actions = Json::object();
    for (const Json& part : rule.items) {
      if (part.key == "conditions") conditions.items.emplace_back(expression(part, "expression"));
      if (part.key == "actions") actions.add(child_text(part, "attribute"), expression(part, "value"));
    }
    rules.items.push_back(
        Json::object({{"name", child_text(rule, "name")}, {"conditions", conditions}, {"actions", actions}}));
  }
  if (rules.items.empty()) return;
  properties.add(names.rules_property, to_text(rules));
  if (child_text(criteria, "flowFilePolicy") == "USE_ORIGINAL") properties.add(names.policy_property, "use_original");
}

Json ComponentWriter::write(const Component& component, const Group& group, const std::string& name, bool is_disabled) {
  const std::string title = (component.kind == Component::Kind::service ? "service " : "processor ") + quote(name);
  const Spec* spec = spec_of(component);
  const Owner owner{group, name, title, spec, is_disabled};
  Json properties = Json::object();
  for (Property property :
       spec != nullptr ? current_properties(component, *spec, title, report_) : component.properties) {
    if (spec == nullptr && !property.value) {
      // Most templates do not say which properties are sensitive.
      if (!property.is_secret && !is_credential_name(property.key)) continue;
      property.is_secret = true;
    }
    const PropertySpec* rules = spec != nullptr ? config::find_property(*spec, property.key) : nullptr;
    if (spec != nullptr && rules == nullptr) {
      SLUICE_ASSERT(spec->dynamic_properties.has_value());  // or else current_properties() has left it out
      rules = &*spec->dynamic_properties;
    }
    Json value = write_value(property, rules, owner);
    value.set_location(property.location);
    if (value.kind != Json::Kind::null) properties.add(property.key, std::move(value));
  }
  if (spec != nullptr && spec->nifi.advanced_rules && !trim(component.annotation).empty()) {
    write_rules(component, owner, *spec->nifi.advanced_rules, properties);
  }
  if (spec != nullptr && !catalog_.full_name_of(component.type).empty())
    report_what_workers_lack(component, owner, properties);
  const std::string_view address = spec != nullptr ? spec->nifi.listen_address : std::string_view();
  if (!address.empty() && properties.find(address) == nullptr) {
    report_.warn(
        component.location,
        fmt::format("{} listens on loopback only; for other machines to reach it, set its {} in the imported flow",
                    title, quote(address)));
  }

  Json json = Json::object({{"type", component.type}});
  if (!properties.items.empty()) json.add("properties", std::move(properties));
  return json;
}

Json ComponentWriter::write_services() {
  Json services = Json::object();
  for (; !unwritten_.empty(); unwritten_.pop_front()) {
    const auto& [component, group, name, namespace_name] = *unwritten_.front();
    if (!namespace_name.empty()) {
      report_.warn(component->location,
                   fmt::format("service {}: only Java code uses it here, and does not see what Sluice's own processors "
                               "keep in the built-in cache",
                               quote(name)));
    }
    Json json = write(*component, *group, name, false);
    if (!component->comment.empty()) json.add("comment", component->comment);
    json.set_location(component->location);
    services.add(name, std::move(json));
  }
  return services;
}

}  // namespace sluice::nifi
