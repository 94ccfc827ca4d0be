#include <algorithm>

#include <sluice/config/flow/flow_keys.hpp>
#include <sluice/config/nifi/group_members.hpp>
#include <sluice/config/nifi/unique_names.hpp>
#include <sluice/flows/base/text.hpp>

namespace sluice::nifi {
namespace {

using Kind = Component::Kind;

void add_members(const Group& group, std::size_t room, GroupMembers& members, GroupMembers* outer) {
  std::vector<const Component*> components;
  for (const Component& component : group.components) {
    if (component.kind != Kind::service) components.push_back(&component);
  }
  std::ranges::stable_sort(components, {}, &Component::id);

  UniqueNames names;
  for (const Component* component : components) {
    std::string_view name = component->kind == Kind::funnel ? "funnel" : trim(component->name);
    if (name.empty()) name = "unnamed";
    Member& member = members.all.emplace_back(Member{component, members.prefix + names.take(name, room)});
    for (const std::string_view id : {std::string_view(component->id), std::string_view(component->instance_id)}) {
      if (id.empty()) continue;
      members.by_id.emplace(id, &member);
      if (outer == nullptr || (component->kind != Kind::input && component->kind != Kind::output)) continue;
      outer->inner_ports.try_emplace({group.id, id}, &member);
      outer->inner_ports.try_emplace({"", id}, &member);
    }
  }
}

}  // namespace

Member* GroupMembers::find(const Link::End& end) const {
  // The ports of a remote group are not in the export, and share their ids with this NiFi's own if it calls itself.
  if (const auto remote = by_id.find(end.group_id); remote != by_id.end()) return remote->second;
  if (const auto port = inner_ports.find({end.group_id, end.id}); port != inner_ports.end()) return port->second;
  if (const auto own = by_id.find(end.id); own != by_id.end()) return own->second;
  const auto port = inner_ports.find({"", end.id});
  return port == inner_ports.end() ? nullptr : port->second;
}

std::map<const Group*, GroupMembers> name_members(const Export& flow) {
  std::map<const Group*, GroupMembers> all_members;
  for (const Group& group : flow.groups) {
    GroupMembers& members = all_members[&group];
    const std::size_t room = config::max_name_bytes - std::min(config::max_name_bytes, members.prefix.size());
    add_members(group, room, members, group.parent != nullptr ? &all_members[group.parent] : nullptr);

    UniqueNames names;
    std::vector children = group.children;
    std::ranges::stable_sort(children, {}, &Group::id);
    for (const Group* child : children) {
      const std::string_view name = trim(child->name);
      all_members[child].prefix = members.prefix + names.take(name.empty() ? "group" : name, room / 3) + "/";
    }
  }
  return all_members;
}

}  // namespace sluice::nifi
