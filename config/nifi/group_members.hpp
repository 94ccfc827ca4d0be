#pragma once

// Gives the processors, funnels and ports of an export unique names, since a flow file has names where NiFi has ids.

#include <deque>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include <sluice/config/nifi/export.hpp>

namespace sluice::nifi {

/// A processor, funnel or port under its name in the flow.
struct Member {
  const Component* component;
  std::string name;                 ///< in full
  std::set<std::string> connected;  ///< the relationships that connections have taken so far
  std::set<std::string> unlooped;   ///< those whose connections back to itself are left out
  bool has_input = false;           ///< from another member
};

/// One group's members, indexed by the ids that connections refer to.
struct GroupMembers {
  /// Null if it is not in the export.
  Member* find(const Link::End& end) const;

  std::string prefix;  ///< `outer/inner/`, or empty for the root
  std::deque<Member> all;
  std::map<std::string_view, Member*> by_id;
  /// The ports of the groups just inside, by the ids of the group and the port, and again with no group's.
  std::map<std::pair<std::string_view, std::string_view>, Member*> inner_ports;
};

/// Members of the same name are numbered in the order of their ids, so that queues keep their names from one export to
/// the next.
std::map<const Group*, GroupMembers> name_members(const Export& flow);

}  // namespace sluice::nifi
