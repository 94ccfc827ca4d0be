#include <algorithm>
#include <array>
#include <set>

#include <sluice/config/flow/components.hpp>
#include <sluice/config/flow/missing_types.hpp>
#include <sluice/config/nifi/component_writer.hpp>
#include <sluice/config/nifi/cron_dialects.hpp>
#include <sluice/config/nifi/flow_writer.hpp>
#include <sluice/config/nifi/group_members.hpp>
#include <sluice/config/nifi/run_states.hpp>
#include <sluice/config/nifi/schedule.hpp>

namespace sluice::nifi {
namespace {

using Kind = Component::Kind;
using Words = std::span<const std::pair<std::string_view, std::string_view>>;

constexpr auto prioritizer_words = std::to_array<Words::value_type>({
    {"FirstInFirstOutPrioritizer", "fifo"},
    {"OldestFlowFileFirstPrioritizer", "oldest"},
    {"NewestFlowFileFirstPrioritizer", "newest"},
    {"PriorityAttributePrioritizer", "priority"},
});
constexpr auto setting_words = std::to_array<Words::value_type>({
    {"DO_NOT_LOAD_BALANCE", ""},
    {"ROUND_ROBIN", "round_robin"},
    {"SINGLE_NODE", "single_node"},
    {"DO_NOT_COMPRESS", ""},
    {"COMPRESS_ATTRIBUTES_ONLY", "attributes"},
    {"COMPRESS_ATTRIBUTES_AND_CONTENT", "all"},
    {"UNBOUNDED", ""},
    {"SINGLE_FLOWFILE_PER_NODE", "one_flowfile"},
    {"SINGLE_BATCH_PER_NODE", "one_batch"},
    {"STREAM_WHEN_AVAILABLE", ""},
    {"BATCH_OUTPUT", "batch"},
});

/// A word that is not in the table stays, for the flow's reader to refuse.
std::string_view translated(Words words, std::string_view word) {
  const auto found = std::ranges::find(words, word.substr(word.rfind('.') + 1), &Words::value_type::first);
  return found == words.end() ? word : found->second;
}

/// Leaves out what is empty.
void add_if_any(Json& json, std::string_view key, Json value) {
  if (!value.text.empty() || !value.items.empty()) json.add(key, std::move(value));
}

Json one_or_list(const auto& names) {
  return names.size() == 1 ? Json(*names.begin()) : Json::array_of(names, std::identity());
}

Json json_of(const std::optional<Point>& point) { return point ? Json::array({point->x, point->y}) : Json(); }

Json annotated(Json json, const Item& item) {
  add_if_any(json, "comment", item.comment);
  add_if_any(json, "position", json_of(item.position));
  json.set_location(item.location);
  return json;
}

void inherit_locations(Json& json) {
  for (Json& item : json.items) {
    if (item.line == 0) item.set_location(json.location());
    inherit_locations(item);
  }
}

bool is_usual_size(const std::string& size) {
  try {
    return size.empty() || parse_size(size) == Connection().max_size;
  } catch (const Error&) {
    return false;
  }
}

class FlowWriter {
 public:
  FlowWriter(const Export& flow, const Catalog& catalog, Secrets secrets, const DraftResults& known,
             ImportReport& import_report)
      : flow_(flow),
        translator_(flow, secrets),
        components_(flow, catalog, translator_, import_report),
        relationships_(known.relationships),
        invalid_(known.invalid),
        reports_loose_ends_(known.reports_loose_ends),
        report_(import_report),
        members_(name_members(flow)) {}

  Json write() {
    const Group& root = flow_.groups.front();
    Json body = write_group(root);
    Json services = components_.write_services();

    Json json = Json::object();
    add_if_any(json, "name", root.name);
    add_if_any(json, "description", root.comment);
    add_if_any(json, "parameters", translator_.parameters());
    add_if_any(json, "services", std::move(services));
    std::ranges::move(body.items, std::back_inserter(json.items));
    json.set_location(root.location);
    inherit_locations(json);
    return json;
  }

 private:
  /// Those of the names that the processor has, each once.
  std::set<std::string> existing(const std::vector<std::string>& names, const Member& member) const {
    std::set<std::string> kept(names.begin(), names.end());
    const auto known = relationships_.find(member.name);
    if (known != relationships_.end())
      std::erase_if(kept, [&](const auto& name) { return !known->second.contains(name); });
    return kept;
  }

  /// Null if it is left out.
  Json write_link(const Link& link, const GroupMembers& members) {
    Member* from = members.find(link.from);
    const Member* to = members.find(link.to);
    if (from == nullptr || to == nullptr) {
      const Member* known = from != nullptr ? from : to;
      report_.error(link.location, fmt::format("a connection{} has an end that is not in the file",
                                               known != nullptr ? " of " + quote(known->name) : ""));
      return {};
    }
    const Component& source = *from->component;
    const bool is_port = source.kind == Kind::input || source.kind == Kind::output;
    const bool is_plain = source.kind != Kind::processor || source.type == config::remote_group_type;
    const auto on = is_plain ? std::set<std::string>{"success"} : existing(link.relationships, *from);
    if (on.empty()) {
      report_.warn(link.location,
                   fmt::format("the connection from {} to {} is left out: it has no relationship that exists",
                               quote(from->name), quote(to->name)));
      return {};
    }
    const Spec* spec = components_.spec_of(source);
    if (from == to && !from->has_input && spec != nullptr && spec->nifi.drops_loop_as_source) {
      report_.warn(link.location, fmt::format("the loop of {} is left out: as a source, it asks again at its next turn",
                                              quote(from->name)));
      from->unlooped.insert(on.begin(), on.end());
      return {};
    }
    from->connected.insert(on.begin(), on.end());

    Json json = Json::object({{"from", from->name.substr(members.prefix.size())}});
    if (!is_port) json.add("on", one_or_list(on));
    json.add("to", to->name.substr(members.prefix.size()));
    add_count(json, "max_count", link.max_count, static_cast<std::int64_t>(Connection().max_count));
    if (!is_usual_size(link.max_size)) json.add("max_size", link.max_size);
    add_if_any(json, "prioritizers", Json::array_of(link.prioritizers, [](const std::string& name) {
                 return translated(prioritizer_words, name);
               }));
    add_duration(json, "expire_after", link.expiry, {});
    add_if_any(json, "balance",
               link.balance == "PARTITION_BY_ATTRIBUTE" ? Json::object({{"attribute", link.balance_attribute}})
                                                        : Json(translated(setting_words, link.balance)));
    add_if_any(json, "compress", translated(setting_words, link.compression));
    add_if_any(json, "comment", link.name + (link.name.empty() || link.comment.empty() ? "" : ": ") + link.comment);
    json.set_location(link.location);
    return json;
  }

  /// A cron schedule in a parameter stays a reference, unless it would run at other times in a flow file.
  std::string period_of(const Component& processor, const Group& group) {
    if (processor.follows_cron) {
      const std::string stated = translator_.resolve(processor.period, group);
      const std::string cron = processor.version.major >= 2 ? from_spring_cron(stated) : from_quartz_cron(stated);
      if (cron != stated) return cron;
    }
    return translator_.translate(processor.period, {group, processor.location});
  }

  Json write_processor(const Member& member, const Group& group) {
    const Component& component = *member.component;
    const bool disabled = decide_disabled(member, invalid_, report_);
    Json json = components_.write(component, group, member.name, disabled);
    // A connection wins over termination.
    auto terminated = existing(component.terminated, member);
    const Spec* spec = components_.spec_of(component);
    const auto known = relationships_.find(member.name);
    if (spec != nullptr && known != relationships_.end()) terminated.merge(existing(spec->nifi.terminated, member));
    terminated.insert(member.unlooped.begin(), member.unlooped.end());
    std::erase_if(terminated, [&](const std::string& name) { return member.connected.contains(name); });
    add_if_any(json, "terminate", Json::array_of(terminated, std::identity()));
    // A relationship that was split from no other is Sluice's own. It stays open, and is not reported below.
    if (spec != nullptr) {
      for (const NifiAddedRelationship& added : spec->nifi.added_relationships) {
        if (added.split_from.empty()) terminated.insert(added.relationship);
      }
    }
    if (!disabled && reports_loose_ends_ && known != relationships_.end()) {
      for (const std::string& name : known->second) {
        if (!terminated.contains(name) && !member.connected.contains(name)) note_loose_end(member, name, spec, report_);
      }
    }

    add_schedule(json, component, period_of(component, group),
                 spec != nullptr ? spec->default_every.value_or(Duration()) : Duration());
    // NiFi retries only flowfiles that came from a queue.
    if (const auto retried = existing(component.retried, member); !retried.empty() && member.has_input)
      add_retry(json, component, one_or_list(retried));
    if (disabled) json.add("disabled", true);
    return json;
  }

  /// In NiFi, a funnel or port that leads nowhere does not run, and flowfiles collect before it.
  Json write_member(const Member& member, const Group& group) {
    const Component& component = *member.component;
    if (component.kind == Kind::processor) return write_processor(member, group);
    Json json = component.kind == Kind::funnel ? Json::object({{"type", config::funnel_type}}) : Json::object();
    const bool is_dead_end = member.connected.empty() && (component.kind != Kind::output || group.parent != nullptr);
    if (is_dead_end && component.kind == Kind::funnel) json.add("terminate", Json::array({"success"}));
    if (component.is_public) {
      report_.warn(component.location, fmt::format("port {} is open to site-to-site in NiFi, which Sluice does not "
                                                   "speak; use ListenHTTP and InvokeHTTP instead",
                                                   quote(member.name)));
    }
    if (is_dead_end || decide_disabled(member, invalid_, report_)) json.add("disabled", true);
    return json;
  }

  Json write_members(const Group& group, std::initializer_list<Kind> kinds) {
    const GroupMembers& members = members_[&group];
    std::vector<const Member*> chosen;
    for (const Member& member : members.all) {
      if (std::ranges::count(kinds, member.component->kind) > 0) chosen.push_back(&member);
    }
    std::ranges::stable_sort(chosen, {}, [](const Member* member) {
      const Point place = member->component->position.value_or(Point());
      return std::pair(place.y, place.x);
    });
    Json json = Json::object();
    for (const Member* member : chosen) {
      json.add(member->name.substr(members.prefix.size()), annotated(write_member(*member, group), *member->component));
    }
    return json;
  }

  Json write_group(const Group& group) {
    const GroupMembers& members = members_[&group];
    if (group.is_stateless) {
      report_.warn(
          group.location,
          fmt::format("group {} is stateless in NiFi; here each of its steps commits by itself", quote(group.name)));
    }
    if (group.is_in_registry) {
      report_.error(group.location,
                    fmt::format("group {} is only a reference to another flow in a Registry; download the outer flow's "
                                "definition from NiFi, which includes it",
                                quote(group.name)));
    }
    for (const Link& link : group.links) {
      Member* to = members.find(link.to);
      if (to != nullptr && to != members.find(link.from)) to->has_input = true;
    }
    // Connections come first, since they decide which relationships the members terminate.
    Json connections = Json::array();
    for (const Link& link : group.links) {
      if (Json json = write_link(link, members); json.kind != Json::Kind::null)
        connections.items.push_back(std::move(json));
    }
    Json groups = Json::object();
    for (const Group* child : group.children) {
      const std::string& prefix = members_[child].prefix;
      groups.add(prefix.substr(members.prefix.size(), prefix.size() - members.prefix.size() - 1),
                 annotated(write_group(*child), *child));
    }
    Json labels = Json::array();
    for (const Label& label : group.labels) {
      Json& json = labels.items.emplace_back(Json::object({{"text", label.comment}}));
      add_if_any(json, "position", json_of(label.position));
      add_if_any(json, "size", json_of(label.size));
    }

    Json json = Json::object();
    add_if_any(json, "concurrency", translated(setting_words, group.concurrency));
    // NiFi too ignores the outbound policy of a group whose concurrency is unbounded.
    if (!json.items.empty()) add_if_any(json, "outbound", translated(setting_words, group.outbound));
    add_if_any(json, "inputs", write_members(group, {Kind::input}));
    add_if_any(json, "outputs", write_members(group, {Kind::output}));
    add_if_any(json, "processors", write_members(group, {Kind::processor, Kind::funnel}));
    add_if_any(json, "groups", std::move(groups));
    add_if_any(json, "connections", std::move(connections));
    add_if_any(json, "labels", std::move(labels));
    return json;
  }

  const Export& flow_;
  ParameterTranslator translator_;
  ComponentWriter components_;
  const RelationshipsByName& relationships_;
  const InvalidComponents& invalid_;
  bool reports_loose_ends_;
  ImportReport& report_;
  std::map<const Group*, GroupMembers> members_;
};

}  // namespace

Json write_flow(const Export& flow, const Catalog& catalog, Secrets secrets, const DraftResults& known,
                ImportReport& import_report) {
  return FlowWriter(flow, catalog, secrets, known, import_report).write();
}

}  // namespace sluice::nifi
