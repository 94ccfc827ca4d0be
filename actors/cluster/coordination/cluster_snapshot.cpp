#include <algorithm>

#include <sluice/actors/cluster/coordination/cluster_snapshot.hpp>
#include <sluice/flows/base/encoding.hpp>

namespace sluice::coordination {

MemberInfo MemberInfo::decode(std::string_view bytes) {
  Decoder in(bytes);
  const auto text = [&] { return std::string(in.text()); };
  return {text(), text(), text(), text(), in.number(), in.flag()};
}

std::string MemberInfo::encode() const {
  return Encoder()
      .text(process)
      .text(directory_lock)
      .text(address)
      .text(page)
      .number(flow_version)
      .flag(has_stopped)
      .take();
}

MemberReport MemberReport::decode(std::string_view bytes) {
  Decoder in(bytes);
  MemberReport report;
  for (std::size_t count = in.count(); count > 0; --count) report.connected.insert(in.member());
  report.waits_for = in.text();
  for (std::size_t count = in.count(); count > 0; --count) report.troubles.emplace_back(in.text());
  return report;
}

std::string MemberReport::encode() const {
  Encoder out;
  out.number(connected.size());
  for (const MemberId member : connected) out.number(member);
  out.text(waits_for).number(troubles.size());
  for (const std::string& trouble : troubles) out.text(trouble);
  return out.take();
}

cluster::ClusterView ClusterSnapshot::view() const {
  cluster::ClusterView view{.term = member_list.term, .cache_owner = member_list.cache_owner};
  for (const auto& [id, entry] : member_list.members) {
    cluster::Member& member = view.members[id] = {id, entry.name, false, entry.drains_to, entry.departure};
    if (member.departure) member.departure->drain_record = drain_records.at(id);
  }
  return view;
}

bool ClusterSnapshot::has_candidate_besides(MemberId member) const {
  return std::ranges::any_of(member_list.members, [&](const auto& other) {
    return other.first != member && other.second.stays() && live.contains(other.first);
  });
}

}  // namespace sluice::coordination
