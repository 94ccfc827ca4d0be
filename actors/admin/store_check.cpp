#include <algorithm>

#include <sluice/actors/admin/flowfile_scanner.hpp>
#include <sluice/actors/admin/store_check.hpp>

namespace sluice::admin {

StoreCheck check_store(const store::Store& store, TimePoint now) {
  StoreCheck result{store.verify()};
  std::vector<recovery::Finding>& findings = result.verification.findings;
  if (std::ranges::count(findings, recovery::Finding::Kind::damaged_record, &recovery::Finding::kind) > 0)
    return result;

  const std::uint64_t sequence = store::read_last_sequence(store);
  const StoredFlow flow(store, now);
  std::map<QueueName, Load> scanned;
  FlowFileScanner(flow).everywhere([&](const QueueName* queue, const Siblings& flowfiles) {
    const Load load = flowfiles.load();
    result.flowfiles += load;
    if (queue != nullptr) scanned[*queue] += load;
  });
  if (store::read_last_sequence(store) != sequence) return result;

  result.compared_totals = true;
  const auto& queues = flow.queues().all();
  for (const auto& [name, queue] : queues) scanned.try_emplace(name);
  for (const auto& [name, found] : scanned) {
    const Load stored = queues.contains(name) ? queues.at(name).load() : Load{};
    if (stored == found) continue;
    findings.push_back({recovery::Finding::Kind::wrong_count,
                        fmt::format("{} flowfiles of {} bytes are counted as {}, but a full scan finds {} of {}",
                                    stored.count, stored.bytes, name.where(), found.count, found.bytes)});
  }
  return result;
}

}  // namespace sluice::admin
