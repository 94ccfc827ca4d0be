#include <algorithm>
#include <cctype>
#include <set>

#include <sluice/actors/admin/flowfile_scanner.hpp>
#include <sluice/actors/admin/table_view.hpp>
#include <sluice/flows/waiting/descendants/descendant_tracker.hpp>
#include <sluice/flows/waiting/signals/waiter_pages.hpp>
#include <sluice/storage/store/cluster_records.hpp>

namespace sluice::admin {
namespace {

using Kind = QueueName::Kind;

/// What one read transaction fetches.
constexpr std::size_t page_bytes = mebibytes(1).bytes;

}  // namespace

bool DeadLetterFilter::passes(const store::DeadLetters& letters) const {
  const auto lower = [](unsigned char c) { return std::tolower(c); };
  return (processor.empty() || processor == letters.processor) && (!since || letters.time >= *since) &&
         (!until || letters.time <= *until) &&
         (reason.empty() || !std::ranges::search(letters.reason, reason, {}, lower, lower).empty());
}

bool FlowFileScanner::in_lane(const transactions::QueueState& queue, char lane,
                              const std::function<bool(const ScannedFlowFiles&)>& visit) const {
  for (std::optional<std::string> from = std::string(1, lane); from;) {
    std::vector<store::QueueEntry> page;
    std::size_t bytes = 0;
    queue.records.read(flow_.store(), {&lane, 1}, *std::exchange(from, std::nullopt), [&](store::QueueEntry entry) {
      bytes += entry.batch->memory_bytes();
      if (bytes >= page_bytes) from = store::QueueRecords::after(entry.key);
      page.push_back(std::move(entry));
      return !from;
    });
    for (const store::QueueEntry& entry : page) {
      ScannedFlowFiles held{.retries = entry.retries + entry.faults, .relationship = entry.relationship};
      if (entry.due() > flow_.now()) held.penalized_until = entry.due();
      const Batch rest = entry.rest();
      for (const Siblings& group : rest.groups()) {
        held.flowfiles = group;
        if (!visit(held)) return false;
      }
    }
  }
  return true;
}

bool FlowFileScanner::in_waits(const std::function<bool(const std::string&, const ScannedFlowFiles&)>& visit) const {
  const TableView signals(flow_.store(), store::signals_prefix);
  for (waiting::WaiterScanner waiters(signals); const std::optional<waiting::ParkedWaiter> parked = waiters.next();) {
    if (parked->ticket) continue;
    const Waiter& waiter = parked->waiter;
    const ScannedFlowFiles held{
        .flowfiles = parked->flowfiles, .signal = waiter.signal.id, .expires = parked->since + waiter.patience};
    if (!visit(parked->processor, held)) return false;
  }
  const TableView cluster(flow_.store(), store::cluster_prefix);
  for (std::string key; const std::optional<store::HeldBatch> hold = store::HeldBatch::next(cluster, key);) {
    for (const Siblings& group : hold->batch->groups()) {
      if (!visit(hold->processor, {.flowfiles = group, .relationship = hold->relationship, .signal = hold->signal}))
        return false;
    }
  }
  const TableView tracker(flow_.store(), store::descendants_prefix);
  for (std::string position;
       const std::optional<waiting::Ancestor> ancestor = waiting::DescendantTracker::next(tracker, position);) {
    const waiting::Descendants& descendants = ancestor->descendants;
    if (!visit(descendants.processor, {.flowfiles = ancestor->flowfile, .expires = descendants.deadline})) return false;
  }
  return true;
}

bool FlowFileScanner::in_bins(const transactions::QueueState& parking,
                              const std::function<bool(const ScannedFlowFiles&)>& visit) const {
  const std::vector<std::string> bins = flow_.bin_states(parking.name.name);
  std::set<std::string> states(bins.begin(), bins.end());
  if (parking.processor) {
    const store::Topology::ProcessorInfo& info = flow_.topology().processors[*parking.processor];
    if (info.gathers) states.insert(store::state_prefix(info.name, info.type));
  }
  for (const std::string& prefix : states) {
    const TableView state(flow_.store(), prefix);
    for (auto key = state.first({}); key; key = state.next({}, *key)) {
      const std::shared_ptr<const Batch> batch = state.get(*key)->batch;
      if (!batch) continue;
      for (const Siblings& group : batch->groups()) {
        if (!visit({group})) return false;
      }
    }
  }
  return true;
}

bool FlowFileScanner::in_outboxes(const std::function<bool(const ScannedFlowFiles&)>& visit) const {
  const TableView outboxes(flow_.store(), std::string(store::outboxes_prefix));
  for (auto key = outboxes.first({}); key; key = outboxes.next({}, *key)) {
    const std::shared_ptr<const Batch> payload = outboxes.get(*key)->batch;
    if (payload && !std::ranges::all_of(payload->groups(), [&](const Siblings& group) { return visit({group}); }))
      return false;
  }
  return true;
}

bool FlowFileScanner::in_queue(const transactions::QueueState& queue,
                               const std::function<bool(const ScannedFlowFiles&)>& visit) const {
  if (queue.name.kind == Kind::transit) return in_outboxes(visit);
  if (queue.name.kind != Kind::parked) {
    return in_lane(queue, store::QueueEntry::ready_lane, visit) &&
           in_lane(queue, store::QueueEntry::delayed_lane, visit);
  }
  // Waiters are not stored by processor. Stopping at the total spares a walk through those of the others.
  std::uint64_t seen = 0;
  bool goes_on = true;
  const auto count = [&](const ScannedFlowFiles& held) {
    seen += held.flowfiles.count;
    goes_on = visit(held);
    return goes_on && seen < queue.count;
  };
  if (queue.count > 0 && in_bins(queue, count)) {
    in_waits([&](const std::string& processor, const ScannedFlowFiles& held) {
      return processor != queue.name.name || count(held);
    });
  }
  return goes_on;
}

void FlowFileScanner::everywhere(const std::function<void(const QueueName*, const Siblings&)>& visit) const {
  for (const auto& entry : flow_.queues().all()) {
    const auto pass_on = [&](const ScannedFlowFiles& held) {
      visit(&entry.first, held.flowfiles);
      return true;
    };
    entry.first.kind == Kind::parked ? in_bins(entry.second, pass_on) : in_queue(entry.second, pass_on);
  }
  in_waits([&](const std::string& processor, const ScannedFlowFiles& held) {
    const QueueName parking{Kind::parked, processor};
    visit(&parking, held.flowfiles);
    return true;
  });
  dead_letters({}, [&](std::uint64_t, const store::DeadLetters& letters) {
    for (const Siblings& group : letters.batch->groups()) visit(nullptr, group);
    return true;
  });
}

void FlowFileScanner::dead_letters(const DeadLetterFilter& filter,
                                   const std::function<bool(std::uint64_t, const store::DeadLetters&)>& visit) const {
  // A flow that keeps making them must not keep the walk from ending.
  const std::uint64_t last = store::read_last_sequence(flow_.store());
  for (std::optional<std::uint64_t> from = 0; from;) {
    std::vector<std::pair<std::uint64_t, store::DeadLetters>> page;
    std::size_t bytes = 0;
    store::read_dead_letters(flow_.store(), *std::exchange(from, std::nullopt),
                             [&](std::uint64_t sequence, const store::DeadLetters& letters) {
                               if (sequence > last) return false;
                               bytes += letters.reason.size() + letters.batch->memory_bytes();
                               if (bytes >= page_bytes) from = sequence + 1;
                               if (filter.passes(letters)) page.emplace_back(sequence, letters);
                               return !from;
                             });
    for (const auto& [sequence, letters] : page) {
      if (!visit(sequence, letters)) return;
    }
  }
}

}  // namespace sluice::admin
