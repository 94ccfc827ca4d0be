#include <sluice/actors/cluster/coordination/cluster_registry.hpp>
#include <sluice/actors/cluster/coordination/znode_compression.hpp>
#include <sluice/actors/cluster/coordination/znodes.hpp>
#include <sluice/flows/base/assert.hpp>
#include <sluice/flows/base/error.hpp>
#include <sluice/flows/os/environment.hpp>

namespace sluice::coordination {
namespace {

using Kind = ZooKeeper::Operation::Kind;

ZooKeeper::Operation creation(std::string path, std::string data = {}) {
  return {.kind = Kind::create, .path = std::move(path), .data = std::move(data)};
}

std::uint64_t flow_version_of(const ZooKeeper::Found& flow) {
  return flow ? static_cast<std::uint64_t>(flow->version) + 1 : 0;
}

}  // namespace

bool ClusterRegistry::exists() const {
  zookeeper_.sync();
  if (!zookeeper_.read("")) return false;
  if (!zookeeper_.read(znodes::member_list) || !zookeeper_.is_closed_to_others()) {
    throw Error(
        "ZooKeeper has a znode {} that Sluice did not make, or that is open to other clients: choose another "
        "name for the cluster, such as one below it",
        zookeeper_.address().text());
  }
  return true;
}

void ClusterRegistry::create() const {
  while (!exists()) {
    const MemberList member_list{.cluster = SystemEnvironment().random_uuid().text()};
    zookeeper_.create_root({creation(znodes::member_list, member_list.encode()), creation(znodes::term),
                            creation(znodes::state), creation(znodes::infos), creation(znodes::live),
                            creation(znodes::drain_records)});
  }
}

ClusterSnapshot ClusterRegistry::snapshot() const {
  const auto required = [&](const std::string& path) {
    if (ZooKeeper::Found znode = zookeeper_.watched(path)) return znode;
    throw Error("ZooKeeper has no cluster {}: check the name, or start its first node", zookeeper_.address().text());
  };
  const ZooKeeper::Found member_list = required(znodes::member_list);
  ClusterSnapshot current{MemberList::decode(member_list->data), member_list->version};
  for (const auto& [id, entry] : current.member_list.members) {
    current.infos[id] = MemberInfo::decode(required(znodes::of(znodes::infos, id))->data);
    if (entry.departure) current.drain_records[id] = required(znodes::of(znodes::drain_records, id))->data;
  }
  for (const std::string& name : zookeeper_.watched_children(znodes::live))
    current.live.insert(static_cast<MemberId>(parse_integer(name).value_or(0)));
  // A member may have joined since the list was read.
  std::erase_if(current.live, [&](MemberId id) { return !current.member_list.members.contains(id); });
  if (const ZooKeeper::Found primary = zookeeper_.watched(znodes::primary)) current.primary_session = primary->session;
  current.flow_version = flow_version_of(zookeeper_.watched(znodes::flow));
  return current;
}

std::map<MemberId, MemberReport> ClusterRegistry::reports(const ClusterSnapshot& current) const {
  std::map<MemberId, MemberReport> reports;
  for (const MemberId id : current.live) {
    if (const ZooKeeper::Found znode = zookeeper_.watched(znodes::of(znodes::live, id)))
      reports[id] = MemberReport::decode(znode->data);
  }
  return reports;
}

void ClusterRegistry::update_members(const std::function<bool(ClusterSnapshot&, Operations&)>& change) const {
  for (Operations operations;; operations.clear()) {
    zookeeper_.sync();
    ClusterSnapshot now = snapshot();
    const Term before = now.member_list.term;
    if (!change(now, operations)) return;
    operations.push_back({Kind::set, znodes::member_list, now.member_list_version, now.member_list.encode()});
    // The version of /term is the term's number, and one write raises it by one.
    SLUICE_ASSERT(now.member_list.term.number - before.number <= 1);
    if (now.member_list.term != before) operations.push_back({Kind::set, znodes::term});
    if (zookeeper_.commit(operations)) return;
  }
}

MemberId ClusterRegistry::start_drain(const std::string& name) const {
  MemberId member = 0;
  update_members([&](ClusterSnapshot& now, Operations&) {
    member = now.member_list.named(name);
    if (!now.member_list.members.at(member).stays()) return false;
    // A member that has a session may still be unreachable from the one that drains.
    MemberList::Ids reachable = reports(now)[member].connected;
    std::erase_if(reachable, [&](MemberId other) { return !now.live.contains(other); });
    now.member_list.start_drain(member, reachable.empty() ? now.live : reachable);
    return true;
  });
  return member;
}

MemberId ClusterRegistry::forget(const std::string& name, const std::optional<std::string>& directory) const {
  MemberId member = 0;
  update_members([&](ClusterSnapshot& now, Operations& operations) {
    // A member that starts meanwhile writes the member list, so this then runs again.
    member = now.member_list.named(name);
    const MemberList::Entry& entry = now.member_list.members.at(member);
    if (entry.departure || (directory && entry.directory != directory)) return false;
    now.member_list.forget(member, now.live);
    operations.push_back(creation(znodes::of(znodes::drain_records, member)));
    return true;
  });
  return member;
}

void ClusterRegistry::depart(MemberId member, const std::string& drain_record) const {
  update_members([&](ClusterSnapshot& now, Operations& operations) {
    if (now.member_list.members.at(member).departure) return false;
    now.member_list.depart(member);
    operations.push_back(creation(znodes::of(znodes::drain_records, member), drain_record));
    return true;
  });
}

void ClusterRegistry::revoke(const std::vector<std::string>& serials) const {
  update_members([&](ClusterSnapshot& now, Operations&) {
    now.member_list.revoked.insert(serials.begin(), serials.end());
    return true;
  });
}

std::optional<ClusterRegistry::StoredFlow> ClusterRegistry::flow() const {
  zookeeper_.sync();
  const ZooKeeper::Found znode = zookeeper_.watched(znodes::flow);
  if (!znode) return std::nullopt;
  return StoredFlow{flow_version_of(znode), decompress_znode(znode->data)};
}

bool ClusterRegistry::publish_flow(std::uint64_t base, std::string_view bytes) const {
  std::string data = compress_znode(bytes);
  if (data.size() > ZooKeeper::max_data_bytes) {
    throw Error("the flow's files take {} compressed, and a cluster's may take {}: move large values into parameters",
                to_text(ByteSize{data.size()}), to_text(ByteSize{ZooKeeper::max_data_bytes}));
  }
  return zookeeper_.commit(
      {{base == 0 ? Kind::create : Kind::set, znodes::flow, static_cast<std::int32_t>(base) - 1, std::move(data)}});
}

}  // namespace sluice::coordination
