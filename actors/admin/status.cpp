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

void count_penalized(const StoredFlow& flow, PlaceStatus& status) {
  const std::string_view lane(&store::QueueEntry::delayed_lane, 1);
  std::size_t bytes = 0;
  status.place->records.read(flow.store(), lane, Encoder(lane).ordered_time(flow.now()).take(),
                             [&](const store::QueueEntry& parcel) {
                               status.is_penalized_exact = bytes < max_counted_bytes;
                               if (!status.is_penalized_exact) return false;
                               bytes += parcel.batch->memory_bytes();
                               status.penalized += parcel.batch->size() - parcel.cursor.taken;
                               if (!status.next_due) status.next_due = parcel.due();
                               return true;
                             });
}

/// Works upstream from each processor that cannot work, and then from each that is merely behind.
void find_blockers(const StoredFlow& flow, std::vector<PlaceStatus>& places) {
  const std::vector<store::Topology::ProcessorInfo>& stations = flow.topology().processors;
  const session::Reachability shape = flow.topology().shape();
  std::vector<std::vector<PlaceStatus*>> inputs(stations.size());
  for (PlaceStatus& status : places) {
    const QueueName::Kind kind = status.place->name.kind;
    if (status.is_gone || status.load.count == 0 ||
        (kind != QueueName::Kind::connection && kind != QueueName::Kind::inbox))
      continue;
    inputs[*status.place->processor].push_back(&status);
  }

  std::vector<bool> is_explained(stations.size());
  const auto spread = [&](std::size_t start, const Blocker& blocker) {
    for (std::vector<std::size_t> open{start}; !open.empty();) {
      const std::size_t station = open.back();
      open.pop_back();
      for (PlaceStatus* input : inputs[station]) {
        input->blocker = blocker;
        if (!input->is_full || is_explained[input->place->connection->from]) continue;
        is_explained[input->place->connection->from] = true;
        open.push_back(input->place->connection->from);
      }
    }
  };

  const std::map<std::string, std::string> outages = store::read_outages(flow.store());
  std::vector<std::size_t> downstream_first;
  for (std::size_t index = 0; index < stations.size(); ++index) {
    is_explained[index] = flow.is_off(stations[index]) || outages.contains(stations[index].name);
    downstream_first.push_back(index);
  }
  for (std::size_t index = 0; index < stations.size(); ++index) {
    const store::Topology::ProcessorInfo& station = stations[index];
    if (flow.is_off(station)) {
      spread(index, {station.name, station.disabled ? Cause::disabled : Cause::stopped});
    } else if (outages.contains(station.name)) {
      spread(index, {station.name, Cause::outage});
    }
  }
  std::ranges::sort(downstream_first, std::greater(),
                    [&](std::size_t index) { return std::pair(shape.rank(index), index); });
  for (const std::size_t index : downstream_first) {
    if (is_explained[index] || std::ranges::none_of(inputs[index], &PlaceStatus::is_full)) continue;
    is_explained[index] = true;
    const bool all_rest = std::ranges::all_of(inputs[index], [](auto* it) { return it->penalized >= it->load.count; });
    spread(index, {stations[index].name, all_rest ? Cause::penalties : Cause::backlog});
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

std::vector<PlaceStatus> read_places(const StoredFlow& flow) {
  std::vector<PlaceStatus> places;
  for (const transactions::QueueState* place : flow.listed_places()) {
    PlaceStatus& status = places.emplace_back(PlaceStatus{place, place->load(), flow.is_gone(*place)});
    if (const Connection* connection = place->connection) {
      status.is_full = fills(status.load, connection->max_count, connection->max_size);
    }
    if (status.load.count > 0 && place->name.kind != QueueName::Kind::parked) count_penalized(flow, status);
  }
  find_blockers(flow, places);
  return places;
}

Status::Status(const StoredFlow& flow, std::uint64_t limit) : places(read_places(flow)) {
  std::map<std::string, std::string> outages = store::read_outages(flow.store());
  for (const store::Topology::ProcessorInfo& station : flow.topology().processors)
    processors.push_back({&station, outages[station.name]});
  for (const PlaceStatus& status : places) {
    if (status.is_full) processors[status.place->connection->from].full_outputs.push_back(status.place->name.name);
  }

  // One more than the limit shows whether there are more.
  const std::uint64_t most = limit == unlimited ? limit : limit + 1;
  waiters = SignalReader(flow).first_waiters(most);
  const TableView census(flow.store(), store::descendants_prefix);
  for (std::string position; ancestors.size() < most;) {
    std::optional<waiting::Ancestor> ancestor = waiting::DescendantTracker::next(census, position);
    if (!ancestor) break;
    ancestors.push_back(std::move(*ancestor));
  }
  for (const PlaceStatus& status : places) {
    if (status.place->name.kind == QueueName::Kind::parked) read_bins(flow, status.place->name.name, most, bins);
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
