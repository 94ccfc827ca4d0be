#include <ranges>

#include <sluice/actors/cluster/coordination/member_list.hpp>
#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/spelling.hpp>

namespace sluice::coordination {

MemberList MemberList::decode(std::string_view bytes) {
  Decoder in(bytes);
  const std::uint64_t found = in.number();
  if (found < 1 || found > current_format) {
    throw Error("the cluster is from a newer version of Sluice (format {}; this one reads up to {}): upgrade", found,
                current_format);
  }
  MemberList member_list{std::string(in.text()), in.term(), in.member()};
  member_list.format = found;
  for (std::size_t count = in.count(); count > 0; --count) {
    Entry& entry = member_list.members[in.member()];
    entry.name = in.text();
    entry.directory = in.text();
    if (const MemberId drain_target = in.member(); drain_target != 0) entry.drains_to = drain_target;
    if (in.flag()) entry.departure = {in.member(), in.term()};
  }
  for (std::size_t count = in.count(); count > 0; --count) member_list.revoked.emplace(in.text());
  return member_list;
}

std::string MemberList::encode() const {
  Encoder out;
  out.number(format).text(cluster).term(term).number(cache_owner).number(members.size());
  for (const auto& [id, entry] : members) {
    out.number(id).text(entry.name).text(entry.directory).number(entry.drains_to.value_or(0));
    out.flag(entry.departure.has_value());
    if (entry.departure) out.number(entry.departure->drain_target).term(entry.departure->term);
  }
  out.number(revoked.size());
  for (const std::string& serial : revoked) out.text(serial);
  return out.take();
}

std::optional<MemberId> MemberList::find(std::string_view name) const {
  std::optional<MemberId> latest;
  for (const auto& [id, entry] : members) {
    if (entry.name == name) latest = id;
  }
  return latest;
}

MemberId MemberList::named(std::string_view name) const {
  if (const std::optional<MemberId> id = find(name)) return *id;
  Names names;
  for (const auto& [id, entry] : members) {
    if (!entry.departure) names.push_back(entry.name);
  }
  throw Error("the cluster has no node {}; {}", quote(name), suggest(name, names));
}

MemberId MemberList::admit(const std::string& name, const std::string& directory) {
  for (const auto& [id, entry] : members) {
    if (entry.departure || entry.directory != directory) continue;
    if (entry.name == name) return id;
    throw Error(
        "this data directory belongs to the node {0}, not to {1}: run it with --node {0}, or give {1} a "
        "directory of its own. `sluice cluster forget {0}` would give up all that it holds",
        entry.name, name);
  }
  if (const std::optional<MemberId> holder = find(name); holder && !members.at(*holder).departure) {
    throw Error(
        "the name {0} is in use: it belongs to another data directory. Name that one with --data or, if its "
        "disk is lost, run `sluice cluster forget {0}`",
        name);
  }
  const auto id = static_cast<MemberId>(members.size() + 1);
  members[id] = {name, directory};
  return id;
}

void MemberList::check_upgradable(std::string_view joining, const Ids& live) const {
  if (format == current_format) return;
  for (const MemberId id : live) {
    if (members.at(id).name == joining) continue;
    throw Outage("the node {} runs an older version of Sluice, and the two cannot work together: stop or upgrade it",
                 members.at(id).name);
  }
}

void MemberList::upgrade(std::string_view joining, const Ids& live) {
  check_upgradable(joining, live);
  format = current_format;
}

void MemberList::elect(MemberId member) {
  term = {term.number + 1, member};
  if (cache_owner == 0) cache_owner = member;
}

std::optional<MemberId> MemberList::drain_target_among(const Ids& candidates, MemberId leaving) const {
  const auto is_eligible = [&](MemberId id) {
    return id != leaving && candidates.contains(id) && members.contains(id) && members.at(id).stays();
  };
  if (is_eligible(term.primary)) return term.primary;
  const auto found = std::ranges::find_if(candidates, is_eligible);
  return found != candidates.end() ? std::optional(*found) : std::nullopt;
}

MemberId MemberList::successor_of(MemberId member) const {
  while (members.at(member).departure) member = members.at(member).departure->drain_target;
  return member;
}

void MemberList::start_drain(MemberId member, const Ids& live) {
  Entry& entry = members.at(member);
  if (!entry.stays()) return;
  for (const auto& [id, other] : members) {
    if (other.drains_to && !other.departure)
      throw Error("{0} is draining, and one node drains at a time: wait for `sluice cluster drain {0}`", other.name);
  }
  entry.drains_to = drain_target_among(live, member);
  if (!entry.drains_to)
    throw Error("{} is the last node that runs, so none could take its work: start another first", entry.name);
}

void MemberList::depart(MemberId member) {
  Entry& entry = members.at(member);
  if (!entry.drains_to || term.primary == member)
    throw Error("{} cannot leave before it has drained and another node is the primary", entry.name);
  entry.departure = {successor_of(*entry.drains_to), term};
}

void MemberList::forget(MemberId member, const Ids& live) {
  Entry& entry = members.at(member);
  if (entry.departure) return;
  if (live.contains(member)) {
    throw Error("{0} is running, or was a moment ago: `sluice cluster drain {0}` takes it out and keeps its work",
                entry.name);
  }
  std::optional<MemberId> drain_target =
      entry.drains_to ? successor_of(*entry.drains_to) : drain_target_among(live, member);
  if (!drain_target) {
    const auto all = std::views::keys(members);
    drain_target = drain_target_among({all.begin(), all.end()}, member);
  }
  if (!drain_target)
    throw Error("no node would stay to take the place of {}: start one under a new name first", entry.name);
  if (term.primary == member) elect(*drain_target);
  entry.departure = {*drain_target, term};
}

}  // namespace sluice::coordination
