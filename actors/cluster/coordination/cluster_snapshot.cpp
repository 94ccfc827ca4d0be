#include <algorithm>

#include <sluice/actors/cluster/coordination/cluster_snapshot.hpp>
#include <sluice/flows/base/encoding.hpp>

namespace sluice::coordination {

Card Card::decode(std::string_view bytes) {
  Decoder in(bytes);
  const auto text = [&] { return std::string(in.text()); };
  return {text(), text(), text(), text(), in.number(), in.flag()};
}

std::string Card::encode() const {
  return Encoder().text(process).text(place).text(address).text(page).number(flow_version).flag(has_stopped).take();
}

Report Report::decode(std::string_view bytes) {
  Decoder in(bytes);
  Report report;
  for (std::size_t count = in.count(); count > 0; --count) report.hears.insert(in.member());
  report.waits_for = in.text();
  for (std::size_t count = in.count(); count > 0; --count) report.troubles.emplace_back(in.text());
  return report;
}

std::string Report::encode() const {
  Encoder out;
  out.number(hears.size());
  for (const MemberId member : hears) out.number(member);
  out.text(waits_for).number(troubles.size());
  for (const std::string& trouble : troubles) out.text(trouble);
  return out.take();
}

ClusterView Survey::view() const {
  ClusterView view{.term = roster.term, .cache_home = roster.cache_home};
  for (const auto& [id, entry] : roster.members) {
    Member& member = view.members[id] = {id, entry.name, false, entry.drains_to, entry.departure};
    if (member.departure) member.departure->testament = testaments.at(id);
  }
  return view;
}

bool Survey::has_candidate_besides(MemberId member) const {
  return std::ranges::any_of(roster.members, [&](const auto& other) {
    return other.first != member && other.second.stays() && live.contains(other.first);
  });
}

}  // namespace sluice::coordination
