#include <sluice/actors/cluster/coordination/cluster_registry.hpp>
#include <sluice/actors/cluster/coordination/znode_compression.hpp>
#include <sluice/actors/cluster/coordination/znodes.hpp>
#include <sluice/flows/base/error.hpp>
#include <sluice/flows/os/environment.hpp>

namespace sluice::coordination {
namespace {

using Kind = ZooKeeper::Step::Kind;

ZooKeeper::Step creation(std::string path, std::string data = {}) {
  return {.kind = Kind::create, .path = std::move(path), .data = std::move(data)};
}

std::uint64_t flow_version_of(const ZooKeeper::Found& flow) {
  return flow ? static_cast<std::uint64_t>(flow->version) + 1 : 0;
}

}  // namespace

bool Registry::exists() const {
  zookeeper_.sync();
  if (!zookeeper_.read("")) return false;
  if (!zookeeper_.read(znodes::roster) || !zookeeper_.is_closed_to_others()) {
    throw Error(
        "ZooKeeper has a znode {} that Sluice did not make, or that is open to other clients: choose another "
        "name for the cluster, such as one below it",
        zookeeper_.address().text());
  }
  return true;
}

void Registry::found() const {
  while (!exists()) {
    const Roster roster{.cluster = SystemEnvironment().random_uuid().text()};
    zookeeper_.found({creation(znodes::roster, roster.encode()), creation(znodes::term), creation(znodes::state),
                      creation(znodes::cards), creation(znodes::live), creation(znodes::testaments)});
  }
}

Survey Registry::survey() const {
  const auto required = [&](const std::string& path) {
    if (ZooKeeper::Found znode = zookeeper_.watched(path)) return znode;
    throw Error("ZooKeeper has no cluster {}: check the name, or start its first node", zookeeper_.address().text());
  };
  const ZooKeeper::Found roster = required(znodes::roster);
  Survey survey{Roster::decode(roster->data), roster->version};
  for (const auto& [id, entry] : survey.roster.members) {
    survey.cards[id] = Card::decode(required(znodes::of(znodes::cards, id))->data);
    if (entry.departure) survey.testaments[id] = required(znodes::of(znodes::testaments, id))->data;
  }
  for (const std::string& name : zookeeper_.watched_children(znodes::live))
    survey.live.insert(static_cast<MemberId>(parse_integer(name).value_or(0)));
  // One may have joined since the roster was read.
  std::erase_if(survey.live, [&](MemberId id) { return !survey.roster.members.contains(id); });
  if (const ZooKeeper::Found primary = zookeeper_.watched(znodes::primary)) survey.primary_session = primary->session;
  survey.flow_version = flow_version_of(zookeeper_.watched(znodes::flow));
  return survey;
}

std::map<MemberId, Report> Registry::reports(const Survey& survey) const {
  std::map<MemberId, Report> reports;
  for (const MemberId id : survey.live) {
    if (const ZooKeeper::Found znode = zookeeper_.watched(znodes::of(znodes::live, id)))
      reports[id] = Report::decode(znode->data);
  }
  return reports;
}

void Registry::amend(const std::function<bool(Survey&, Steps&)>& change) const {
  for (Steps steps;; steps.clear()) {
    zookeeper_.sync();
    Survey now = survey();
    const Term before = now.roster.term;
    if (!change(now, steps)) return;
    steps.push_back({Kind::set, znodes::roster, now.roster_version, now.roster.encode()});
    if (now.roster.term != before) steps.push_back({Kind::set, znodes::term});
    if (zookeeper_.commit(steps)) return;
  }
}

MemberId Registry::start_drain(const std::string& name) const {
  MemberId member = 0;
  amend([&](Survey& now, Steps&) {
    member = now.roster.named(name);
    if (!now.roster.members.at(member).stays()) return false;
    // One that has a session may yet be out of this member's reach.
    Roster::Ids heard = reports(now)[member].hears;
    std::erase_if(heard, [&](MemberId other) { return !now.live.contains(other); });
    now.roster.start_drain(member, heard.empty() ? now.live : heard);
    return true;
  });
  return member;
}

MemberId Registry::forget(const std::string& name, const std::optional<std::string>& directory) const {
  MemberId member = 0;
  amend([&](Survey& now, Steps& steps) {
    // A member that starts meanwhile writes the roster, so this is then judged again.
    member = now.roster.named(name);
    const Roster::Entry& entry = now.roster.members.at(member);
    if (entry.departure || (directory && entry.directory != directory)) return false;
    now.roster.forget(member, now.live);
    steps.push_back(creation(znodes::of(znodes::testaments, member)));
    return true;
  });
  return member;
}

void Registry::depart(MemberId member, const std::string& testament) const {
  amend([&](Survey& now, Steps& steps) {
    if (now.roster.members.at(member).departure) return false;
    now.roster.depart(member);
    steps.push_back(creation(znodes::of(znodes::testaments, member), testament));
    return true;
  });
}

void Registry::revoke(const std::vector<std::string>& serials) const {
  amend([&](Survey& now, Steps&) {
    now.roster.revoked.insert(serials.begin(), serials.end());
    return true;
  });
}

std::optional<Registry::StoredFlow> Registry::flow() const {
  zookeeper_.sync();
  const ZooKeeper::Found znode = zookeeper_.watched(znodes::flow);
  if (!znode) return std::nullopt;
  return StoredFlow{flow_version_of(znode), unpacked(znode->data)};
}

bool Registry::publish_flow(std::uint64_t base, std::string_view bytes) const {
  std::string data = packed(bytes);
  if (data.size() > ZooKeeper::max_data_bytes) {
    throw Error("the flow's files take {} compressed, and a cluster's may take {}: move large values into parameters",
                to_text(ByteSize{data.size()}), to_text(ByteSize{ZooKeeper::max_data_bytes}));
  }
  return zookeeper_.commit(
      {{base == 0 ? Kind::create : Kind::set, znodes::flow, static_cast<std::int32_t>(base) - 1, std::move(data)}});
}

}  // namespace sluice::coordination
