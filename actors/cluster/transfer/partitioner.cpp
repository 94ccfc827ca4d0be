#include <algorithm>
#include <utility>

#include <sluice/actors/cluster/transfer/partitioner.hpp>
#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/base/units.hpp>

namespace sluice::cluster {
namespace {

using Strategy = Balance::Strategy;

bool takes_work(MemberId member, const ClusterView& view) {
  const auto found = view.members.find(member);
  return found != view.members.end() && found->second.takes_work();
}

/// Whether it is counted for a wait or a merge that began before this directory joined a cluster.
bool is_counted_here_alone(const Traits& traits) {
  if (traits.term.number != 0) return false;
  for (const Split* level = traits.fragment_of(); level != nullptr; level = level->outer.get()) {
    if (level->is_followed && level->home == 0) return true;
  }
  return traits.awaited_by != nullptr;
}

/// Sends siblings to members by the value of an attribute. Where the values differ, each member's rows are copied side
/// by side, so that they stay one group however they alternate.
class AttributeRouter {
 public:
  AttributeRouter(const std::string& attribute, std::map<MemberId, Batch>& parts) : name_(attribute), parts_(parts) {}

  /// `member_for` turns the attribute's text into a member.
  template <class MemberFor>
  void route(const Siblings& group, const MemberFor& member_for) {
    AttributeValue::Buffer buffer;
    const FlowFile first = group[0];
    if (const AttributeValue value = first.get(name_); !value.is_own) {
      parts_[member_for(value.text(buffer))].append(group);
      return;
    }
    for (const Row& row : group.rows()) {
      const FlowFile flowfile(group.traits, row);
      rows_[member_for(flowfile.get(name_).text(buffer))].storage->push_back(row);
    }
    for (auto& [member, rows] : rows_) {
      const std::size_t start = std::exchange(rows.routed, rows.storage->size());
      if (rows.routed > start) parts_[member].append({group.traits, rows.storage, start, rows.routed - start});
    }
  }

 private:
  struct Rows {
    std::shared_ptr<std::vector<Row>> storage = std::make_shared<std::vector<Row>>();
    std::size_t routed = 0;  ///< so many are in the member's part already
  };

  AttributeName name_;
  std::map<MemberId, Batch>& parts_;
  std::map<MemberId, Rows> rows_;
};

}  // namespace

MemberId current_owner(MemberId member, const ClusterView& view) {
  for (auto found = view.members.find(member); found != view.members.end() && found->second.departure;
       found = view.members.find(member)) {
    member = found->second.departure->drain_target;
  }
  return member;
}

bool Partitioner::is_needed(const Connection& connection, const store::Topology::ProcessorInfo& consumer) {
  return connection.balance.strategy != Strategy::none || consumer.primary_only || consumer.uses_cache ||
         consumer.reassembles || !consumer.node_attribute.empty();
}

/// Fragments are merged on the node that split them, so that a change of the members never separates them.
std::optional<MemberId> Partitioner::bound_to(const Traits& traits, const ClusterView& view) const {
  if (is_counted_here_alone(traits)) return self_;
  const Split* split = traits.fragment_of();
  if (!consumer_.reassembles || split == nullptr || split->home == 0) return std::nullopt;
  return current_owner(split->home, view);
}

Partitioner::Partitioning Partitioner::partition(const Batch& batch, const ClusterView& view,
                                                 const std::function<Destination(MemberId)>& destination_of) {
  Partitioning result;
  Batch free;
  AttributeRouter by_node(consumer_.node_attribute, result.parts);
  const auto named_member = [&](std::string_view number) {
    const auto member = static_cast<MemberId>(parse_integer(number).value_or(0));
    return view.members.contains(member) ? current_owner(member, view) : self_;
  };
  for (const Siblings& group : batch.groups()) {
    if (!consumer_.node_attribute.empty() && !is_counted_here_alone(*group.traits)) {
      by_node.route(group, named_member);
      continue;
    }
    const std::optional<MemberId> member = bound_to(*group.traits, view);
    (member ? result.parts[*member] : free).append(group);
  }

  Members members;
  const bool may_choose = balance_.strategy == Strategy::round_robin || balance_.strategy == Strategy::least_loaded;
  for (const auto& [id, member] : view.members) {
    if (!member.takes_work()) continue;
    const Destination end = destination_of(id);
    if (may_choose && (end.is_low_on_disk || !end.has_room)) result.skipped.insert(id);
    if (!may_choose || !end.is_low_on_disk) members.push_back(&member);
  }
  if (free.empty()) {
    // All are bound.
  } else if (consumer_.uses_cache || consumer_.primary_only || balance_.strategy == Strategy::single_node) {
    // One that drains has the cache until it has left, and then the senders take back what it did not accept.
    const MemberId only = consumer_.uses_cache ? current_owner(view.cache_owner, view) : view.term.primary;
    const auto found = view.members.find(only);
    result.must_wait = found == view.members.end() || !found->second.is_connected || found->second.departure;
    if (!result.must_wait && !destination_of(only).has_room) result.without_room.insert(only);
    result.parts[only].append(free);
  } else if (balance_.strategy == Strategy::none || members.empty()) {
    result.parts[self_].append(free);
  } else if (balance_.strategy == Strategy::round_robin) {
    in_turn(free, members, result);
  } else if (balance_.strategy == Strategy::attribute) {
    by_attribute(free, members, result);
  } else {
    by_load(free, members, destination_of, result);
  }

  // What is bound to a disconnected member waits in its outbox, and holds up nothing else.
  for (const auto& [member, part] : result.parts) {
    if (takes_work(member, view) && !destination_of(member).has_room) result.without_room.insert(member);
  }
  result.must_wait = result.must_wait || !result.without_room.empty();
  if (!result.must_wait) turn_ += free.size();
  return result;
}

void Partitioner::in_turn(const Batch& batch, const Members& members, Partitioning& result) const {
  for (std::size_t index = 0, first = 0; first < batch.size(); ++index) {
    const std::size_t share = batch.size() / members.size() + (index < batch.size() % members.size() ? 1 : 0);
    result.parts[members[(turn_ + index) % members.size()]->id].append(batch.part(first, share));
    first += share;
  }
}

/// Rendezvous hashing: the member with the highest score for a value gets it, so one that joins or leaves moves only
/// its own values.
void Partitioner::by_attribute(const Batch& batch, const Members& members, Partitioning& result) const {
  std::vector<std::uint64_t> names;
  for (const Member* member : members) names.push_back(digest(member->name).low);
  const auto member_for = [&](std::string_view value) {
    const std::uint64_t hash = digest(value).high;
    const auto score = [&](std::uint64_t name) {
      constexpr std::uint64_t odd = 0x9e3779b97f4a7c15U;
      const std::uint64_t mixed = (hash ^ name) * odd;
      return (mixed ^ (mixed >> 32U)) * odd;
    };
    return members[static_cast<std::size_t>(std::ranges::max_element(names, {}, score) - names.begin())]->id;
  };
  AttributeRouter router(balance_.attribute, result.parts);
  for (const Siblings& group : batch.groups()) router.route(group, member_for);
}

void Partitioner::by_load(const Batch& batch, const Members& members,
                          const std::function<Destination(MemberId)>& destination_of, Partitioning& result) {
  std::map<MemberId, std::uint64_t> counts;
  for (const Member* member : members) {
    if (const Destination end = destination_of(member->id); end.has_room) counts[member->id] = end.load.count;
  }
  if (counts.empty()) {
    for (const Member* member : members) result.without_room.insert(member->id);
    return;
  }
  const std::size_t share = (batch.size() + counts.size() - 1) / counts.size();
  for (std::size_t first = 0; first < batch.size(); first += share) {
    auto& [member, count] = *std::ranges::min_element(counts, {}, [](const auto& it) { return it.second; });
    result.parts[member].append(batch.part(first, share));
    count += share;
  }
}

}  // namespace sluice::cluster
