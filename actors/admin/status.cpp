#include <algorithm>
#include <map>

#include <sluice/actors/admin/flowfile_scanner.hpp>
#include <sluice/actors/admin/status.hpp>
#include <sluice/actors/metrics/statistics.hpp>
#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/sdk/stored_bins.hpp>

namespace sluice::admin {
namespace {

using Cause = Blocker::Cause;

/// No totals of penalized flowfiles or dead letters are stored, so they are counted up to about this much reading.
constexpr std::size_t max_counted_bytes = mebibytes(16).bytes;

void count_penalized(const StoredFlow& flow, QueueStatus& status) {
  const std::string_view lane(&store::QueueEntry::delayed_lane, 1);
  std::size_t bytes = 0;
  status.queue->records.read(flow.store(), lane, Encoder(lane).ordered_time(flow.now()).take(),
                             [&](const store::QueueEntry& entry) {
                               status.is_penalized_exact = bytes < max_counted_bytes;
                               if (!status.is_penalized_exact) return false;
                               bytes += entry.batch->memory_bytes();
                               status.penalized += entry.batch->size() - entry.cursor.taken;
                               if (!status.next_due) status.next_due = entry.due();
                               return true;
                             });
}

/// Works upstream from each processor that cannot work, and then from each that is merely behind.
void find_blockers(const StoredFlow& flow, std::vector<QueueStatus>& queues) {
  const std::vector<store::Topology::ProcessorInfo>& infos = flow.topology().processors;
  const session::Reachability shape = flow.topology().shape();
  std::vector<std::vector<QueueStatus*>> inputs(infos.size());
  for (QueueStatus& status : queues) {
    const QueueName::Kind kind = status.queue->name.kind;
    if (status.is_gone || status.load.count == 0 ||
        (kind != QueueName::Kind::connection && kind != QueueName::Kind::inbox))
      continue;
    inputs[*status.queue->processor].push_back(&status);
  }

  std::vector<bool> is_explained(infos.size());
  const auto spread = [&](std::size_t start, const Blocker& blocker) {
    for (std::vector<std::size_t> open{start}; !open.empty();) {
      const std::size_t info = open.back();
      open.pop_back();
      for (QueueStatus* input : inputs[info]) {
        input->blocker = blocker;
        if (!input->is_full || is_explained[input->queue->connection->from]) continue;
        is_explained[input->queue->connection->from] = true;
        open.push_back(input->queue->connection->from);
      }
    }
  };

  const std::map<std::string, std::string> outages = store::read_outages(flow.store());
  std::vector<std::size_t> downstream_first;
  for (std::size_t index = 0; index < infos.size(); ++index) {
    is_explained[index] = flow.is_off(infos[index]) || outages.contains(infos[index].name);
    downstream_first.push_back(index);
  }
  for (std::size_t index = 0; index < infos.size(); ++index) {
    const store::Topology::ProcessorInfo& info = infos[index];
    if (flow.is_off(info)) {
      spread(index, {info.name, info.disabled ? Cause::disabled : Cause::stopped});
    } else if (outages.contains(info.name)) {
      spread(index, {info.name, Cause::outage});
    }
  }
  std::ranges::sort(downstream_first, std::greater(),
                    [&](std::size_t index) { return std::pair(shape.rank(index), index); });
  for (const std::size_t index : downstream_first) {
    if (is_explained[index] || std::ranges::none_of(inputs[index], &QueueStatus::is_full)) continue;
    is_explained[index] = true;
    const bool all_rest = std::ranges::all_of(inputs[index], [](auto* it) { return it->penalized >= it->load.count; });
    spread(index, {infos[index].name, all_rest ? Cause::penalties : Cause::backlog});
  }
}

/// Adds open bins, oldest first, until there are `most`.
void read_bins(const StoredFlow& flow, const std::string& processor, std::uint64_t most, std::vector<BinStatus>& bins) {
  for (const std::string& prefix : flow.bin_states(processor)) {
    TableView state(flow.store(), prefix);
    for (BinSummary& bin : summarize_open_bins(state, most - std::min<std::uint64_t>(most, bins.size()))) {
      bins.push_back({processor, bin.load, bin.opened, std::move(bin.first), bin.fragments, std::move(bin.missing)});
    }
  }
}

void count_dead_letters(const StoredFlow& flow, Status& status) {
  std::map<std::string, DeadLetterTotal> totals;
  std::size_t bytes = 0;
  FlowFileScanner(flow).dead_letters({}, [&](std::uint64_t, const store::DeadLetters& letters) {
    status.is_dead_letters_exact = bytes < max_counted_bytes;
    if (!status.is_dead_letters_exact) return false;
    bytes += letters.batch->memory_bytes();
    DeadLetterTotal& total = totals.try_emplace(letters.processor, DeadLetterTotal{letters.processor}).first->second;
    total.load += letters.batch->load();
    total.last_reason = letters.reason;
    return true;
  });
  for (auto& [processor, total] : totals) status.dead_letters.push_back(std::move(total));
}

}  // namespace

std::vector<QueueStatus> read_queues(const StoredFlow& flow) {
  std::vector<QueueStatus> queues;
  for (const transactions::QueueState* queue : flow.listed_queues()) {
    QueueStatus& status = queues.emplace_back(QueueStatus{queue, queue->load(), flow.is_gone(*queue)});
    if (const Connection* connection = queue->connection) {
      status.is_full = fills(status.load, connection->max_count, connection->max_size);
    }
    if (status.load.count > 0 && queue->name.kind != QueueName::Kind::parked) count_penalized(flow, status);
  }
  find_blockers(flow, queues);
  return queues;
}

Status::Status(const StoredFlow& flow, std::uint64_t limit) : queues(read_queues(flow)) {
  std::map<std::string, std::string> outages = store::read_outages(flow.store());
  for (const store::Topology::ProcessorInfo& info : flow.topology().processors)
    processors.push_back({&info, outages[info.name]});
  for (const QueueStatus& status : queues) {
    if (status.is_full) processors[status.queue->connection->from].full_outputs.push_back(status.queue->name.name);
  }

  // One more than the limit shows whether there are more.
  const std::uint64_t most = limit == unlimited ? limit : limit + 1;
  waiters = SignalReader(flow).first_waiters(most);
  const TableView tracker(flow.store(), store::descendants_prefix);
  for (std::string position; ancestors.size() < most;) {
    std::optional<waiting::Ancestor> ancestor = waiting::DescendantTracker::next(tracker, position);
    if (!ancestor) break;
    ancestors.push_back(std::move(*ancestor));
  }
  for (const QueueStatus& status : queues) {
    if (status.queue->name.kind == QueueName::Kind::parked) read_bins(flow, status.queue->name.name, most, bins);
  }
  const auto cut = [&](auto& list) {
    if (list.size() <= limit) return;
    list.pop_back();
    has_more = true;
  };
  cut(waiters);
  cut(ancestors);
  cut(bins);
  count_dead_letters(flow, *this);
}

}  // namespace sluice::admin
