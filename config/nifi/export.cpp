// NiFi has three vocabularies for the same things: that of JSON files, of templates, and of flow.xml. Wherever a list
// of keys appears here, it has the spellings in that order.

#include <algorithm>
#include <charconv>
#include <cmath>
#include <unordered_map>
#include <unordered_set>

#include <sluice/config/flow/missing_types.hpp>
#include <sluice/config/nifi/export.hpp>

namespace sluice::nifi {
namespace {

using Keys = std::initializer_list<std::string_view>;
using Kind = Component::Kind;

const Json nothing;

/// The first member under one of the keys that is not null, or else a null.
const Json& member(const Json& object, Keys keys) {
  for (const std::string_view key : keys) {
    const Json* found = object.find(key);
    if (found != nullptr && found->kind != Json::Kind::null) return *found;
  }
  return nothing;
}

const std::string& text(const Json& object, Keys keys) { return member(object, keys).text; }

std::optional<std::string> value_in(const Json& json) {
  return json.kind == Json::Kind::null ? std::nullopt : std::optional(json.text);
}

/// The elements of a JSON array, or the XML elements of that name.
std::vector<const Json*> each(const Json& object, Keys keys) {
  std::vector<const Json*> found;
  for (const Json& item : object.items) {
    if (std::ranges::find(keys, item.key) == keys.end()) continue;
    if (item.kind == Json::Kind::array) {
      for (const Json& element : item.items) found.push_back(&element);
    } else if (!item.text.empty() || !item.items.empty()) {
      found.push_back(&item);
    }
  }
  return found;
}

std::vector<std::string> texts(const Json& object, Keys keys) {
  std::vector<std::string> found;
  for (const Json* item : each(object, keys)) found.push_back(item->text);
  return found;
}

struct Entry {
  std::string_view key;
  const Json* value;
  Location location;
};

/// A map: a JSON object or a template's entries under `plural`, or flow.xml's elements named `singular`.
std::vector<Entry> entries(const Json& object, Keys plural, std::string_view singular = "") {
  std::vector<Entry> found;
  for (const Json& item : member(object, plural).items) {
    const bool is_entry = item.key == "entry" && item.find("key") != nullptr;
    found.push_back(
        {is_entry ? text(item, {"key"}) : item.key, is_entry ? &member(item, {"value"}) : &item, item.location()});
  }
  for (const Json* item : each(object, {singular}))
    found.push_back({text(*item, {"name"}), &member(*item, {"value"}), item->location()});
  return found;
}

std::optional<Point> point_of(const std::string& x, const std::string& y) {
  const auto rounded = [](const std::string& digits) {
    double number = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), number);
    return std::abs(number) < 1e15 ? std::llround(number) : 0;
  };
  if (x.empty() || y.empty()) return std::nullopt;
  return Point{rounded(x), rounded(y)};
}

NifiVersion version_of(std::string_view digits) {
  NifiVersion version;
  const char* end = digits.end();
  const char* dot = std::from_chars(digits.begin(), end, version.major).ptr;
  if (dot != end) std::from_chars(dot + 1, end, version.minor);
  return version;
}

void read_item(const Json& json, Item& item) {
  const Json& position = member(json, {"position"});
  item = {.id = text(json, {"identifier", "id"}),
          .instance_id = text(json, {"instanceIdentifier"}),
          .name = text(json, {"name"}),
          .comment = text(json, {"comments", "comment"}),
          .position = point_of(text(position, {"x"}), text(position, {"y"})),
          .location = json.location()};
}

std::vector<Property> read_properties(const Json& json) {
  std::vector<Entry> all = entries(json, {"properties"}, "property");
  std::unordered_set<std::string_view> keys;
  for (const Entry& entry : all) keys.insert(entry.key);
  std::unordered_map<std::string_view, const Json*> descriptors;
  for (const Entry& entry : entries(json, {"propertyDescriptors", "descriptors"})) {
    descriptors[entry.key] = entry.value;
    // A flow definition has only the descriptor of a secret.
    if (text(*entry.value, {"sensitive"}) == "true" && keys.insert(entry.key).second)
      all.push_back({entry.key, &nothing, entry.location});
  }
  std::vector<Property> properties;
  for (const auto& [key, value, location] : all) {
    const Json& descriptor = descriptors.contains(key) ? *descriptors[key] : nothing;
    Property& property = properties.emplace_back(Property{std::string(key), value_in(*value), location});
    // The oldest templates leave defaults out, and some of those have changed since.
    if (!property.value) property.value = value_in(member(descriptor, {"defaultValue"}));
    property.display_name = text(descriptor, {"displayName"});
    property.is_secret = text(descriptor, {"sensitive"}) == "true";
    if (const std::string& dynamic = text(descriptor, {"dynamic"}); !dynamic.empty())
      property.is_dynamic = dynamic == "true";
  }
  return properties;
}

Component read_component(const Json& json, Kind kind) {
  Component component;
  read_item(json, component);
  component.kind = kind;
  const std::string& state = text(json, {"scheduledState", "state"});
  if (!state.empty()) component.state = state == "RUNNING" ? Component::State::running : Component::State::stopped;
  if (state == "DISABLED" || text(json, {"enabled"}) == "false") component.state = Component::State::disabled;
  component.is_public = text(json, {"allowRemoteAccess"}) == "true";
  if (kind != Kind::processor && kind != Kind::service) return component;

  component.type = text(json, {"type", "class"});
  component.version = version_of(text(member(json, {"bundle"}), {"version"}));
  const Json& config = json.find("config") != nullptr ? *json.find("config") : json;
  component.comment = text(config, {"comments", "comment"});
  component.properties = read_properties(config);
  component.annotation = text(config, {"annotationData"});

  const std::string& strategy = text(config, {"schedulingStrategy"});
  component.follows_cron = strategy == "CRON_DRIVEN";
  component.primary_only = strategy == "PRIMARY_NODE_ONLY" || text(config, {"executionNode"}) == "PRIMARY";
  if (strategy != "EVENT_DRIVEN") component.period = text(config, {"schedulingPeriod"});
  component.tasks = text(config, {"concurrentlySchedulableTaskCount", "maxConcurrentTasks"});
  component.penalty = text(config, {"penaltyDuration", "penalizationPeriod"});
  component.terminated = texts(config, {"autoTerminatedRelationships", "autoTerminatedRelationship"});
  for (const Json* relationship : each(json, {"relationships"})) {
    if (text(*relationship, {"autoTerminate"}) == "true") component.terminated.push_back(text(*relationship, {"name"}));
  }
  component.retried = texts(config, {"retriedRelationships", "retriedRelationship"});
  component.retry_count = text(config, {"retryCount"});
  const bool yields = text(config, {"backoffMechanism"}) == "YIELD_PROCESSOR";
  component.backoff = yields ? text(config, {"yieldDuration", "yieldPeriod"}) : component.penalty;
  component.max_backoff = text(config, {"maxBackoffPeriod"});
  return component;
}

Link::End read_end(const Json& link, const std::string& end) {
  if (const Json* nested = link.find(end)) return {text(*nested, {"id"}), text(*nested, {"groupId"})};
  return {text(link, {end + "Id"}), text(link, {end + "GroupId"})};
}

Link read_link(const Json& json) {
  Link link;
  read_item(json, link);
  link.from = read_end(json, "source");
  link.to = read_end(json, "destination");
  link.relationships = texts(json, {"selectedRelationships", "relationship"});
  link.max_count = text(json, {"backPressureObjectThreshold", "maxWorkQueueSize"});
  link.max_size = text(json, {"backPressureDataSizeThreshold", "maxWorkQueueDataSize"});
  link.expiry = text(json, {"flowFileExpiration"});
  link.prioritizers = texts(json, {"prioritizers", "queuePrioritizerClass"});
  link.balance = text(json, {"loadBalanceStrategy"});
  link.compression = text(json, {"loadBalanceCompression"});
  link.balance_attribute = text(json, {"partitioningAttribute", "loadBalancePartitionAttribute"});
  return link;
}

void read_components(const Json& json, Keys keys, Kind kind, Group& group) {
  for (const Json* item : each(json, keys)) group.components.push_back(read_component(*item, kind));
}

const Group& read_group(const Json& json, const Group* parent, Export& flow) {
  Group& group = flow.groups.emplace_back();
  read_item(json, group);
  group.parent = parent;
  group.context = text(json, {"parameterContextName", "parameterContextId"});
  group.concurrency = text(json, {"flowFileConcurrency", "flowfileConcurrency"});
  group.outbound = text(json, {"flowFileOutboundPolicy", "flowfileOutboundPolicy"});
  group.is_stateless = text(json, {"executionEngine"}) == "STATELESS";
  group.is_running = text(json, {"scheduledState"}) == "RUNNING";
  for (const Entry& entry : entries(json, {"variables"}, "variable"))
    group.variables.emplace(entry.key, entry.value->text);

  const Json& contents = json.find("contents") != nullptr ? *json.find("contents") : json;
  read_components(contents, {"inputPorts", "inputPort"}, Kind::input, group);
  read_components(contents, {"outputPorts", "outputPort"}, Kind::output, group);
  read_components(contents, {"processors", "processor"}, Kind::processor, group);
  read_components(contents, {"funnels", "funnel"}, Kind::funnel, group);
  read_components(contents, {"controllerServices", "controllerService"}, Kind::service, group);
  for (const Json* item : each(contents, {"remoteProcessGroups", "remoteProcessGroup"})) {
    Component& remote = group.components.emplace_back();
    read_item(*item, remote);
    remote.type = config::remote_group_type;
    remote.properties.push_back({"URL", text(*item, {"targetUris", "targetUri", "urls", "url"}), item->location()});
  }
  for (const Json* item : each(contents, {"connections", "connection"})) group.links.push_back(read_link(*item));
  for (const Json* item : each(contents, {"labels", "label"})) {
    Label& label = group.labels.emplace_back();
    read_item(*item, label);
    label.comment = text(*item, {"label", "value"});
    const Json& size = item->find("size") != nullptr ? *item->find("size") : *item;
    label.size = point_of(text(size, {"width"}), text(size, {"height"}));
  }
  for (const Json* item : each(contents, {"processGroups", "processGroup"})) {
    group.children.push_back(&read_group(*item, &group, flow));
  }
  group.is_in_registry =
      group.components.empty() && group.children.empty() && !member(json, {"versionedFlowCoordinates"}).items.empty();
  return group;
}

ParameterContext read_context(const Json& json) {
  ParameterContext context;
  read_item(json, context);
  if (context.name.empty()) context.name = json.key;
  context.inherits = texts(json, {"inheritedParameterContexts", "inheritedParameterContextId"});
  for (const Json* item : each(json, {"parameters", "parameter"})) {
    context.parameters[text(*item, {"name"})] = {.value = value_in(member(*item, {"value"})),
                                                 .comment = text(*item, {"description"}),
                                                 .is_secret = text(*item, {"sensitive"}) == "true",
                                                 .is_provided = text(*item, {"provided"}) == "true",
                                                 .location = item->location()};
  }
  return context;
}

/// What a file has beside its root group.
void read_top_level(const Json& top, Export& flow) {
  for (const Json& item : member(top, {"controllerServices"}).items)
    flow.groups.front().components.push_back(read_component(item, Kind::service));
  for (const Json& item : member(top, {"parameterContexts"}).items) flow.contexts.push_back(read_context(item));
  for (const Json& item : member(top, {"reportingTasks"}).items) read_item(item, flow.reporting_tasks.emplace_back());
  for (const Json& item : member(top, {"flowAnalysisRules"}).items) read_item(item, flow.analysis_rules.emplace_back());
  for (const Json& item : member(top, {"externalControllerServices"}).items)
    flow.outside_services[item.key] = text(item, {"name"});
}

const Keys wrappers{"template", "flowController", "versionedFlowSnapshot", "content", "flowSnapshot"};
const Keys roots{"flowContents", "rootGroup", "snippet"};

}  // namespace

const std::string* Component::value_of(std::string_view key) const {
  const auto found = std::ranges::find(properties, key, &Property::key);
  return found == properties.end() || !found->value ? nullptr : &*found->value;
}

bool is_export(const Json& document) {
  return &member(document, wrappers) != &nothing || &member(document, roots) != &nothing;
}

Export read_export(const Json& document, const Catalog& catalog) {
  const Json* top = &document;
  while (&member(*top, wrappers) != &nothing) top = &member(*top, wrappers);
  // The first ClusterRegistry kept the bare group.
  const bool is_bare_group = text(*top, {"componentType"}) == "PROCESS_GROUP";
  const Json& root = is_bare_group ? *top : member(*top, roots);
  if (&root == &nothing) {
    throw JsonError(0,
                    "there is no NiFi flow in it; expected a flow definition, a Registry snapshot, a template, "
                    "flow.json or flow.xml");
  }

  Export flow;
  read_group(root, nullptr, flow);
  Group& group = flow.groups.front();
  if (top->key == "template") {
    group.name = text(*top, {"name"});
    group.comment = text(*top, {"description"});
  }
  const bool is_xml = top->key == "template" || top->key == "flowController";
  if (is_xml) {
    flow.knows_parameters =
        version_of(text(*top, {"encoding-version"})) >= NifiVersion{1, top->key == "template" ? 3 : 4};
  }
  flow.is_whole = root.key == "rootGroup";
  if (!is_bare_group) read_top_level(*top, flow);
  for (Group& each_group : flow.groups) {
    for (Component& component : each_group.components) {
      if (is_xml && component.version.major == 0) component.version = {1, 0};
      std::string type = config::type_of_class(component.type, catalog);
      const auto java = component.kind == Component::Kind::service ? catalog.find(component.type) : nullptr;
      if (java && java->type != type) component.java_form = std::make_shared<const Component>(component);
      component.type = std::move(type);
    }
  }
  return flow;
}

}  // namespace sluice::nifi
